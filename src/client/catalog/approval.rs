//! Asks the application about new and changed items, one question at a time.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::client::session::Session;
use crate::client::subscription::Router;
use crate::negotiation::{Change, Drift, ItemKind, Reason, Record};
use crate::policy::{Definition, Difference, Digest};
use crate::protocol::Tool;
use crate::sync::{BoxFuture, lock};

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
    /// Whether another definition of this tool had been approved.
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
    name: String,
    /// `None` for a prompt.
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
            let definition = record.listed.definition(name).filter(|_| kind == ItemKind::Tool);
            let question = (kind, name.clone(), definition.map(|definition| definition.digest));
            // A tool that is listed with two definitions has none that could be approved.
            let is_ambiguous = kind == ItemKind::Tool && definition.is_none();
            if !(refusal.is_new || changed) || is_ambiguous || history.refused_changes.contains(&question) {
                continue;
            }
            if history.asked >= MAX_APPROVALS {
                self.session
                    .warn(format!("{MAX_APPROVALS} approvals have been asked for; the rest is withheld"));
                break;
            }
            history.asked += 1;
            let tool = definition.and_then(|definition| definition.tool().map(|tool| Tool::clone(tool)));
            let approval = Approval {
                kind,
                name: name.clone(),
                tool,
                changed,
                differences: refusal.differences.clone(),
            };
            let is_approved = (self.approver)(approval).await;
            // The tool is not declined, so that it is usable again if its approved definition returns.
            if changed && !is_approved {
                history.refused_changes.insert(question);
            } else {
                answers.given.push(Answer {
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
        tokio::spawn(async move {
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
            for Answer { name, definition, is_approved } in self.given.drain(..) {
                match (definition, is_approved) {
                    (Some(definition), true) => policy.approve((name, definition)),
                    (Some(_), false) => policy.tools.add_declined(name),
                    (None, true) => policy.prompts.allow(name),
                    (None, false) => policy.prompts.add_declined(name),
                }
            }
        });
        self.approvals.report_approved(&record);
    }
}
