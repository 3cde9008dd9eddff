//! Asks the application about new and changed items, one question at a time.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, MutexGuard};

use super::session::Session;
use crate::connection::BoxFuture;
use crate::negotiation::{ItemKind, Reason, Record};
use crate::policy::{Definition, Difference, Digest};
use crate::protocol::Tool;

/// The questions that one session asks. Each answer is kept, and a server can make up names without end.
const MAX_APPROVALS: usize = 10_000;

pub(super) type Approver = Arc<dyn Fn(Approval) -> BoxFuture<bool> + Send + Sync>;

/// A question for [`ask_approval`](super::ClientBuilder::ask_approval): may this be used?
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

#[derive(Default)]
pub(super) struct Approvals {
    /// It is locked while a question is open.
    answered: Mutex<Answered>,
    /// Whether a task is already waiting to ask.
    is_queued: AtomicBool,
}

#[derive(Default)]
struct Answered {
    count: usize,
    refused_changes: HashSet<(ItemKind, String, Option<Digest>)>,
}

impl Session {
    /// For a caller that does not depend on the answers, and so should not wait for a person.
    pub(super) fn ask_approvals_later(self: &Arc<Self>) {
        if self.config.approver.is_none() || self.catalog.approvals.is_queued.swap(true, Ordering::AcqRel) {
            return;
        }
        let session = Arc::clone(self);
        tokio::spawn(async move {
            let approvals = &session.catalog.approvals;
            let asking = async {
                drop(approvals.answered.lock().await);
                approvals.is_queued.store(false, Ordering::Release);
                let answers = session.collect_answers().await;
                let before = Arc::clone(&session.state().record);
                drop(answers);
                session.publish(&before);
            };
            tokio::select! {
                () = asking => {}
                () = session.peer.closed() => {}
            }
        });
    }

    pub(super) async fn ask_approvals(&self) {
        self.collect_answers().await;
    }

    async fn collect_answers(&self) -> Option<Answers<'_>> {
        let approver = self.config.approver.as_ref()?;
        let answered = self.catalog.approvals.answered.lock().await;
        let record = Arc::clone(&self.state().record);
        let withheld = record.decision.tools.withheld.iter().chain(&record.decision.prompts.withheld);
        let mut answers = Answers { session: self, answered, given: Vec::new() };
        let Answers { answered, given, .. } = &mut answers;
        for refusal in withheld {
            let (kind, name, changed) =
                (refusal.kind, &refusal.name, refusal.reason == Reason::ChangedSinceApproval);
            let definition = record.listed.definition(name).filter(|_| kind == ItemKind::Tool);
            let question = (kind, name.clone(), definition.map(|definition| definition.digest));
            if !(refusal.is_new || changed)
                || (kind == ItemKind::Tool && definition.is_none())
                || answered.refused_changes.contains(&question)
            {
                continue;
            }
            if answered.count >= MAX_APPROVALS {
                self.warn(format!("{MAX_APPROVALS} approvals have been asked for; the rest is withheld"));
                break;
            }
            answered.count += 1;
            let tool = definition.and_then(|definition| definition.tool.as_deref().cloned());
            let approved = approver(Approval {
                kind,
                name: name.clone(),
                tool,
                changed,
                differences: refusal.differences.clone(),
            })
            .await;
            if !approved && changed {
                answered.refused_changes.insert(question);
                continue;
            }
            given.push((name.clone(), definition.cloned(), approved));
        }
        Some(answers)
    }
}

/// They take effect together, on drop, because deciding afresh after each would take quadratic time.
struct Answers<'a> {
    session: &'a Session,
    answered: MutexGuard<'a, Answered>,
    /// By name, with the definition if it is a tool's.
    given: Vec<(String, Option<Definition>, bool)>,
}

impl Drop for Answers<'_> {
    fn drop(&mut self) {
        if self.given.is_empty() {
            return;
        }
        self.session.redecide(|Record { policy, .. }| {
            for (name, definition, approved) in self.given.drain(..) {
                match (definition, approved) {
                    (Some(definition), true) => policy.approve((name, definition)),
                    (Some(_), false) => policy.tools.add_declined(name),
                    (None, true) => policy.prompts.allow(name),
                    (None, false) => policy.prompts.add_declined(name),
                }
            }
        });
    }
}
