//! Asks the application about new and changed items, one question at a time.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::client::session::Session;
use crate::client::subscription::Router;
use crate::negotiation::{Change, Drift, ItemKind, Reason, Record};
use crate::policy::{Definition, Difference, Digest};
use crate::protocol::{Prompt, Tool};
use crate::sync::{BoxFuture, lock, spawn_boxed};

/// How many questions one session asks. Each answer is kept, and a server can invent names without end.
const MAX_APPROVALS: usize = 10_000;

pub(crate) type Approver = Arc<dyn Fn(Approval) -> BoxFuture<bool> + Send + Sync>;

/// A question for [`ask_approval`](crate::client::ClientBuilder::ask_approval): may this be used?
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Approval {
    /// A tool or a prompt.
    pub kind: ItemKind,
    /// Its name.
    pub name: String,
    /// A tool's definition, which is what gets approved.
    pub tool: Option<Tool>,
    /// A prompt's definition, if the policy holds prompts to theirs, as a lock of version 2 does.
    pub prompt: Option<Prompt>,
    /// Whether another definition of this item had been approved.
    pub changed: bool,
    /// How it differs from that one.
    pub differences: Vec<Difference>,
}

/// Puts the withheld items of one session to the application's approver.
pub(super) struct Approvals {
    approver: Approver,
    session: Arc<Session>,
    router: Arc<Router>,
    /// It is locked while a question is open.
    history: tokio::sync::Mutex<History>,
    /// Whether a background task is already waiting for its turn to ask.
    is_queued: AtomicBool,
    /// Drift that was reported as withheld. It is reported again, as usable, if it is approved.
    reported: Mutex<HashMap<(ItemKind, String), Drift>>,
}

#[derive(Default)]
struct History {
    asked: usize,
    /// The changed definitions that were refused, so that they are not asked about again.
    refused_changes: HashSet<(ItemKind, String, Option<Digest>)>,
}

/// The answers of one round of questions. They take effect together, because deciding again after
/// each would take quadratic time. That happens on drop, so none is lost if the caller gives up.
struct Answers<'a> {
    approvals: &'a Approvals,
    given: Vec<Answer>,
}

struct Answer {
    kind: ItemKind,
    name: String,
    /// `None` for a prompt that is recorded by name alone.
    definition: Option<Definition>,
    is_approved: bool,
}

impl Approvals {
    pub(super) fn new(approver: Approver, session: &Arc<Session>, router: &Arc<Router>) -> Arc<Self> {
        Arc::new(Approvals {
            approver,
            session: Arc::clone(session),
            router: Arc::clone(router),
            history: Default::default(),
            is_queued: AtomicBool::new(false),
            reported: Mutex::default(),
        })
    }

    /// Asks about each item that is withheld because it is new or has changed.
    pub(super) async fn ask(&self) {
        let mut history = self.history.lock().await;
        let record = self.session.record();
        let mut answers = Answers { approvals: self, given: Vec::new() };
        for refusal in record.decision.tools.withheld.iter().chain(&record.decision.prompts.withheld) {
            let (kind, name, changed) =
                (refusal.kind, &refusal.name, refusal.reason == Reason::ChangedSinceApproval);
            let definition = record.listed.definition(kind, name);
            let question = (kind, name.clone(), definition.map(|definition| definition.digest));
            // An item that is listed with two definitions has none that could be approved.
            let is_ambiguous = record.listed.ambiguous(kind).contains(name);
            if !(refusal.is_new || changed) || is_ambiguous || history.refused_changes.contains(&question) {
                continue;
            }
            if history.asked >= MAX_APPROVALS {
                self.session
                    .warn(format!("{MAX_APPROVALS} approvals have been asked for; the rest is withheld"));
                break;
            }
            history.asked += 1;
            let approval = Approval {
                kind,
                name: name.clone(),
                tool: definition.and_then(Definition::get).cloned(),
                prompt: definition.and_then(Definition::get).cloned(),
                changed,
                differences: refusal.differences.clone(),
            };
            let is_approved = (self.approver)(approval).await;
            // The item is not declined, so that it is usable again if its approved definition returns.
            if changed && !is_approved {
                history.refused_changes.insert(question);
            } else {
                answers.given.push(Answer {
                    kind,
                    name: name.clone(),
                    definition: definition.cloned(),
                    is_approved,
                });
            }
        }
    }

    /// As [`ask`](Self::ask), for a caller that does not need the answers and should not wait for a person.
    pub(super) fn ask_in_background(self: &Arc<Self>) {
        if self.is_queued.swap(true, Ordering::AcqRel) {
            return;
        }
        let approvals = Arc::clone(self);
        spawn_boxed(async move {
            let asking = async {
                drop(approvals.history.lock().await);
                approvals.is_queued.store(false, Ordering::Release);
                approvals.ask().await;
            };
            tokio::select! {
                () = asking => {}
                () = approvals.session.peer.calls.closed() => {}
            }
        });
    }

    /// Remembers which of the drift that has just been reported is withheld.
    pub(super) fn note_reported(&self, drift: &[Drift]) {
        let mut reported = lock(&self.reported);
        for change in drift {
            let key = (change.kind, change.name.clone());
            match change.usable || change.change == Change::Removed {
                true => reported.remove(&key),
                false => reported.insert(key, change.clone()),
            };
        }
    }

    fn report_approved(&self, record: &Record) {
        let mut reported = lock(&self.reported);
        let usable = reported.extract_if(|(kind, name), _| record.decision.allows(*kind, name));
        let mut approved: Vec<_> = usable.map(|(_, change)| Drift { usable: true, ..change }).collect();
        drop(reported);
        approved.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        if !approved.is_empty() {
            record.emit();
        }
        approved.iter().for_each(|change| self.router.report_drift(change));
    }
}

impl Drop for Answers<'_> {
    fn drop(&mut self) {
        if self.given.is_empty() {
            return;
        }
        let record = self.approvals.session.redecide(|Record { policy, .. }| {
            for Answer { kind, name, definition, is_approved } in self.given.drain(..) {
                match is_approved {
                    true => policy.approve(kind, name, definition),
                    false => policy.list_mut(kind).add_declined(name),
                }
            }
        });
        self.approvals.report_approved(&record);
    }
}
