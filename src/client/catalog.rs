//! Keeps the record in step with the server's lists of tools and prompts.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::approval::Approvals;
use super::listing::Listing;
use super::operation::Operation;
use super::session::{Session, State};
use crate::negotiation::{Drift, ItemKind, Record};
use crate::policy::OnNew;
use crate::protocol::{ListPromptsResult, ListToolsResult, Prompt, Tool};
use crate::{Error, Policy};

/// The least time between two listings that no call is waiting for. It also stands in for a
/// `ttlMs` of 0, which is the default of most servers, unless the policy pins definitions.
const PAUSE: Duration = Duration::from_secs(1);

type Passes<'a> = &'a mut (dyn FnMut() -> bool + Send);

pub(super) struct Catalog {
    tools: List,
    prompts: List,
    /// Whether the application itself pinned definitions, so that a `ttlMs` of 0 is taken literally.
    is_strict: bool,
    /// Whether the policy has a list of prompts. Otherwise there is nothing to hold them against.
    follows_prompts: bool,
    /// Whether a new item refuses every call, so that every call depends on the lists.
    pub refuses_new: bool,
    pub approvals: Approvals,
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
            approvals: Approvals::default(),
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
            approvals: Approvals::default(),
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
        self.refresh_for(kind, &mut || false).await
    }

    /// As [`refresh_if_stale`](Self::refresh_if_stale), for a call that waits for no approval if it
    /// `passes` the gate without.
    pub(super) async fn refresh_for(
        self: &Arc<Self>,
        kind: ItemKind,
        passes: Passes<'_>,
    ) -> Result<(), Error> {
        let list = self.catalog.list(kind);
        let (called, changes) = (Instant::now(), list.changes.load(Ordering::Acquire));
        let is_recent = |(began, seen)| began > called && seen >= changes;
        let is_needed = || self.is_stale(kind) && !self.state().freshness(kind).began.is_some_and(is_recent);
        let mut operation = Operation::internal(self);
        match kind {
            ItemKind::Tool => {
                self.relist_if::<ListToolsResult>(&mut operation, is_needed, passes).await.map(drop)
            }
            _ => self.relist_if::<ListPromptsResult>(&mut operation, is_needed, passes).await.map(drop),
        }
    }

    /// Lists everything that the record follows, now.
    pub(super) async fn recheck(self: &Arc<Self>) -> Result<Vec<Drift>, Error> {
        let (mut operation, record, mut drift) =
            (Operation::internal(self), Arc::clone(&self.state().record), Vec::new());
        if self.follows(ItemKind::Tool, &record) {
            drift.extend(self.relist::<ListToolsResult>(&mut operation).await?.1);
        }
        if self.follows(ItemKind::Prompt, &record) {
            drift.extend(self.relist::<ListPromptsResult>(&mut operation).await?.1);
        }
        Ok(drift)
    }

    /// Lists, decides, asks for approvals, and reports what changed. The items are not yet filtered.
    pub(super) async fn relist<P: Followed>(
        self: &Arc<Self>,
        operation: &mut Operation,
    ) -> Result<(Vec<P::Item>, Vec<Drift>), Error> {
        self.relist_if::<P>(operation, || true, &mut || false).await
    }

    async fn relist_if<P: Followed>(
        self: &Arc<Self>,
        operation: &mut Operation,
        is_needed: impl FnOnce() -> bool,
        passes: Passes<'_>,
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
        if self.config.approver.is_some() && passes() {
            self.ask_approvals_later();
        } else {
            self.ask_approvals().await;
        }
        Ok((items, report.finish()))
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
