//! Keeps the record in step with the server's lists of tools and prompts.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::listing::Listing;
use super::operation::Operation;
use super::session::{Session, State};
use crate::connection::BoxFuture;
use crate::negotiation::{Drift, ItemKind, Reason, Record};
use crate::policy::{Definition, Difference, Digest, OnNew};
use crate::protocol::{ListPromptsResult, ListToolsResult, Prompt, Tool};
use crate::{Error, Policy};

/// The least time between two listings that no call is waiting for. It also stands in for a
/// `ttlMs` of 0, which is the default of most servers, unless the policy pins definitions.
const PAUSE: Duration = Duration::from_secs(1);

/// The questions that one session asks. Each answer is kept, and a server can make up names without end.
const MOST_APPROVALS: usize = 10_000;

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

pub(super) struct Catalog {
    tools: List,
    prompts: List,
    /// Whether the application itself pinned definitions, so that a `ttlMs` of 0 is taken literally.
    is_strict: bool,
    /// Whether the policy has a list of prompts. Otherwise there is nothing to hold them against.
    follows_prompts: bool,
    /// Whether a new item refuses every call, so that every call depends on the lists.
    pub refuses_new: bool,
    /// The questions that have been answered. It is locked while one is open.
    answered: Mutex<Answered>,
}

#[derive(Default)]
struct Answered {
    count: usize,
    refused_changes: HashSet<(ItemKind, String, Option<Digest>)>,
}

#[derive(Default)]
struct List {
    /// Counts the server's notices of a change.
    changes: AtomicU64,
    /// Held while listing, so that callers share one listing and an old one never replaces a newer.
    reading: Mutex<()>,
    is_watched: AtomicBool,
}

/// How far the last listing can be trusted.
#[derive(Clone, Copy, Default)]
pub(super) struct Freshness {
    /// When it was asked for, and [`List::changes`] at that time. `None` if there has been none.
    began: Option<(Instant, u64)>,
    expires: Option<Instant>,
}

impl Catalog {
    pub(super) fn new(policy: &Policy) -> Self {
        Catalog {
            tools: List::default(),
            prompts: List::default(),
            is_strict: !policy.pins.is_empty(),
            refuses_new: policy.on_new == OnNew::Refuse,
            follows_prompts: !policy.prompts.allows_everything() || !policy.prompts.required.is_empty(),
            answered: Mutex::default(),
        }
    }

    /// For a draft whose listings will take the place of these. It counts changes from the same number.
    #[cfg(feature = "http-client")]
    pub(super) fn successor(&self) -> Self {
        let list =
            |list: &List| List { changes: list.changes.load(Ordering::Acquire).into(), ..List::default() };
        Catalog {
            tools: list(&self.tools),
            prompts: list(&self.prompts),
            answered: Mutex::default(),
            ..*self
        }
    }

    fn list(&self, kind: ItemKind) -> &List {
        if kind == ItemKind::Tool { &self.tools } else { &self.prompts }
    }
}

impl State {
    fn freshness(&self, kind: ItemKind) -> Freshness {
        if kind == ItemKind::Tool { self.tools } else { self.prompts }
    }
}

impl Session {
    /// Whether the record should hold this list.
    pub(super) fn follows(&self, kind: ItemKind, record: &Record) -> bool {
        match kind {
            ItemKind::Tool => record.decision.effective.contains("tools"),
            _ => self.catalog.follows_prompts && record.decision.effective.contains("prompts"),
        }
    }

    pub(super) fn is_stale(&self, kind: ItemKind) -> bool {
        let state = self.state();
        let Freshness { began, expires } = state.freshness(kind);
        let changes = self.catalog.list(kind).changes.load(Ordering::Acquire);
        let is_fresh = began.is_some_and(|(_, seen)| seen == changes)
            && expires.is_none_or(|expires| Instant::now() < expires);
        !is_fresh && self.follows(kind, &state.record)
    }

    /// Whether the server has announced a change since the last listing began.
    pub(super) fn is_outdated(&self, kind: ItemKind) -> bool {
        let changes = self.catalog.list(kind).changes.load(Ordering::Acquire);
        changes > 0 && {
            let state = self.state();
            state.freshness(kind).began.is_none_or(|(_, seen)| seen != changes)
                && self.follows(kind, &state.record)
        }
    }

    pub(super) fn list_changed(self: &Arc<Self>, kind: ItemKind) {
        let list = self.catalog.list(kind);
        list.changes.fetch_add(1, Ordering::AcqRel);
        // Without a reader of drift, the next call that depends on the list is soon enough.
        if self.sinks.wants_drift() && !list.is_watched.swap(true, Ordering::AcqRel) {
            tokio::spawn(Arc::clone(self).refresh_in_background(kind));
        }
    }

    /// The server may have changed a list while nobody was listening.
    pub(super) fn doubt_lists_read_unwatched(self: &Arc<Self>) {
        let state = self.state();
        for kind in [ItemKind::Tool, ItemKind::Prompt]
            .into_iter()
            .filter(|kind| state.freshness(*kind).began.is_some())
        {
            self.list_changed(kind);
        }
    }

    async fn refresh_in_background(self: Arc<Self>, kind: ItemKind) {
        let list = self.catalog.list(kind);
        loop {
            let seen = list.changes.load(Ordering::Acquire);
            if let Err(error) = self.refresh_if_stale(kind).await {
                tracing::debug!(%error, "could not list again after a change");
            }
            tokio::select! {
                () = tokio::time::sleep(PAUSE) => {}
                () = self.peer.closed() => return,
            }
            list.is_watched.store(false, Ordering::Release);
            if list.changes.load(Ordering::Acquire) == seen || list.is_watched.swap(true, Ordering::AcqRel) {
                return;
            }
        }
    }

    /// Afterwards the record holds a listing that is fresh, or that began after this was called.
    pub(super) async fn refresh_if_stale(self: &Arc<Self>, kind: ItemKind) -> Result<(), Error> {
        let list = self.catalog.list(kind);
        let (called, changes) = (Instant::now(), list.changes.load(Ordering::Acquire));
        let is_recent = |(began, seen)| began > called && seen >= changes;
        let is_needed = || self.is_stale(kind) && !self.state().freshness(kind).began.is_some_and(is_recent);
        let mut operation = Operation::internal(self);
        match kind {
            ItemKind::Tool => self.relist::<ListToolsResult>(&mut operation, is_needed).await.map(drop),
            _ => self.relist::<ListPromptsResult>(&mut operation, is_needed).await.map(drop),
        }
    }

    /// Lists everything that the record follows, now.
    pub(super) async fn recheck(self: &Arc<Self>) -> Result<Vec<Drift>, Error> {
        let (mut operation, record, mut drift) =
            (Operation::internal(self), Arc::clone(&self.state().record), Vec::new());
        if self.follows(ItemKind::Tool, &record) {
            drift.extend(self.relist::<ListToolsResult>(&mut operation, || true).await?.1);
        }
        if self.follows(ItemKind::Prompt, &record) {
            drift.extend(self.relist::<ListPromptsResult>(&mut operation, || true).await?.1);
        }
        Ok(drift)
    }

    /// Lists, decides, asks for approvals, and reports what changed. The items are not yet filtered.
    pub(super) async fn relist<P: Followed>(
        self: &Arc<Self>,
        operation: &mut Operation,
        is_needed: impl FnOnce() -> bool,
    ) -> Result<(Vec<P::Item>, Vec<Drift>), Error> {
        let list = self.catalog.list(P::KIND);
        let reading = list.reading.lock().await;
        if !is_needed() {
            return Ok((Vec::new(), Vec::new()));
        }
        let began = (Instant::now(), list.changes.load(Ordering::Acquire));
        let renewals = self.state().renewals;
        let Listing { items, ttl } = operation.listing_in_time::<P>().await?;
        let ttl = ttl.map(|ttl| if ttl.is_zero() && !self.catalog.is_strict { PAUSE } else { ttl });
        let freshness =
            Freshness { began: Some(began), expires: ttl.and_then(|ttl| Instant::now().checked_add(ttl)) };

        let before = Arc::clone(&self.state().record);
        let is_same = P::is_in(&items, &before);
        self.amend(|state| {
            // A new negotiation brings its own listing, and this one may be the old server's.
            if state.renewals != renewals {
                return;
            }
            *(if P::KIND == ItemKind::Tool { &mut state.tools } else { &mut state.prompts }) = freshness;
            if !is_same && self.follows(P::KIND, &state.record) {
                let record = Arc::make_mut(&mut state.record);
                P::store(&items, record);
                record.decide();
            }
        });
        drop(reading);
        // Reported on drop, so that it is not lost if the call is given up while a question is open.
        let report = Report(self, Some(before));
        self.ask_approvals().await;
        Ok((items, report.finish()))
    }

    pub(super) async fn ask_approvals(&self) {
        let Some(approver) = &self.config.approver else { return };
        let mut answered = self.catalog.answered.lock().await;
        let record = Arc::clone(&self.state().record);
        let withheld = record.decision.tools.withheld.iter().chain(&record.decision.prompts.withheld);
        let mut answers = Answers(self, Vec::new());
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
            if answered.count >= MOST_APPROVALS {
                return self
                    .warn(format!("{MOST_APPROVALS} approvals have been asked for; the rest is withheld"));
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
            answers.1.push((name.clone(), definition.cloned(), approved));
        }
    }
}

/// Answers by name, with the definition if it is a tool's. They take effect together, on drop,
/// because deciding afresh after each would take quadratic time.
struct Answers<'a>(&'a Session, Vec<(String, Option<Definition>, bool)>);

impl Drop for Answers<'_> {
    fn drop(&mut self) {
        if self.1.is_empty() {
            return;
        }
        self.0.redecide(|Record { policy, .. }| {
            for (name, definition, approved) in self.1.drain(..) {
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

struct Report<'a>(&'a Session, Option<Arc<Record>>);

impl Report<'_> {
    fn finish(mut self) -> Vec<Drift> {
        self.1.take().map(|before| self.0.publish(&before)).unwrap_or_default()
    }
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        if let Some(before) = self.1.take() {
            self.0.publish(&before);
        }
    }
}

/// A list that the record holds.
pub(super) trait Followed: super::listing::Page<Item: PartialEq + Sync> {
    const KIND: ItemKind;
    /// Whether `record` holds exactly these items already.
    fn is_in(items: &[Self::Item], record: &Record) -> bool;
    fn store(items: &[Self::Item], record: &mut Record);
}

impl Followed for ListToolsResult {
    const KIND: ItemKind = ItemKind::Tool;

    fn is_in(items: &[Tool], record: &Record) -> bool {
        let mut names = HashSet::with_capacity(items.len());
        record.listed.ambiguous_tools.is_empty()
            && record.listed.tools.as_ref().is_some_and(|tools| tools.len() == items.len())
            && items
                .iter()
                .all(|tool| record.listed.tool(&tool.name) == Some(tool) && names.insert(&tool.name))
    }

    fn store(items: &[Tool], record: &mut Record) {
        let mut warnings = Vec::new();
        record.listed.set_tools(items.iter().cloned(), &mut warnings);
        record.warn_all(warnings);
        // A tool that is allowed by name is held to the first definition that the session sees.
        for (name, definition) in
            record.listed.tools.iter().flatten().filter(|(name, _)| record.policy.tools.has_entry(name))
        {
            record.policy.pins.entry(name.clone()).or_insert_with(|| definition.clone());
        }
    }
}

impl Followed for ListPromptsResult {
    const KIND: ItemKind = ItemKind::Prompt;

    fn is_in(items: &[Prompt], record: &Record) -> bool {
        record.listed.prompts == Some(items.iter().map(|prompt| prompt.name.clone()).collect())
    }

    fn store(items: &[Prompt], record: &mut Record) {
        record.listed.prompts = Some(items.iter().map(|prompt| prompt.name.clone()).collect());
    }
}
