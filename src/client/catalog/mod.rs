//! Keeps the record's lists of tools and prompts up to date, since the gate judges calls by them.

mod approval;
mod filter;
mod freshness;
mod listing;
mod recorded;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::sync::futures::Notified;

pub use approval::Approval;
pub(super) use approval::Approver;
pub(super) use filter::{Filtered, drift_for, keep_usable};
pub(super) use listing::{ListTasksResult, read_page};
use listing::{Listing, Page};
pub(super) use watch::ListWatcher;

use super::request::Sender;
use super::session::Session;
use super::subscription::{Router, Topic};
use crate::error::Error;
use crate::negotiation::{Drift, ItemKind, Message, Record};
use crate::protocol::method::Method;
use crate::protocol::{ListPromptsResult, ListToolsResult};
use approval::Approvals;
use freshness::{Freshness, KINDS};
use recorded::Recorded;

/// The least time between two listings that no call is waiting for.
const BACKGROUND_INTERVAL: Duration = Duration::from_secs(1);

/// Lists a server's tools and prompts whenever they may have changed, and reports the drift.
pub(super) struct Catalog {
    pub session: Arc<Session>,
    pub router: Arc<Router>,
    pub freshness: Freshness,
    tools: Relisting,
    prompts: Relisting,
    /// Counts the announced changes of the lists of resources and templates, which the record does not hold.
    resource_changes: AtomicU64,
    /// Signalled whenever the server announces a change of any list.
    on_change: Notify,
    approvals: Option<Arc<Approvals>>,
}

/// Coordinates the tasks that read one list again.
#[derive(Default)]
struct Relisting {
    /// Held while listing, so that callers share one listing and an old one never replaces a newer.
    listing: tokio::sync::Mutex<()>,
    has_background_task: AtomicBool,
}

impl Catalog {
    pub(super) fn new(session: &Arc<Session>, router: &Arc<Router>, approver: Option<Approver>) -> Arc<Self> {
        let approvals = approver.map(|approver| Approvals::new(approver, session, router));
        Catalog::of(session, Arc::clone(router), Freshness::new(&session.record().policy), approvals)
    }

    /// The catalog of a draft session. It asks for no approvals, and no stream hears from it.
    pub(super) fn draft(&self, session: &Arc<Session>) -> Arc<Self> {
        Catalog::of(session, Router::new(session.peer.limits), self.freshness.draft(), None)
    }

    fn of(
        session: &Arc<Session>,
        router: Arc<Router>,
        freshness: Freshness,
        approvals: Option<Arc<Approvals>>,
    ) -> Arc<Self> {
        Arc::new(Catalog {
            session: Arc::clone(session),
            router,
            freshness,
            tools: Relisting::default(),
            prompts: Relisting::default(),
            resource_changes: AtomicU64::new(0),
            on_change: Notify::new(),
            approvals,
        })
    }

    /// Lists each of the [`invalidated_lists`](Freshness::invalidated_lists) again.
    pub(super) async fn catch_up(
        self: &Arc<Self>,
        sender: &mut Sender,
        message: Message<'_>,
    ) -> Result<(), Error> {
        for kind in self.freshness.invalidated_lists(sender, message).into_iter().flatten() {
            self.refresh_for(kind, sender, message).await?;
        }
        Ok(())
    }

    /// Lists again for a call, unless the list is fresh. The call waits for approvals only if the gate
    /// would refuse it without them.
    pub(super) async fn refresh_for(
        self: &Arc<Self>,
        kind: ItemKind,
        sender: &mut Sender,
        message: Message<'_>,
    ) -> Result<(), Error> {
        let honours_zero_ttl = self.freshness.honours_zero_ttl(Some((sender, message)));
        if !self.relist_if_stale(kind, honours_zero_ttl).await? {
            return Ok(());
        }
        match &self.approvals {
            Some(approvals) if sender.with_gate(|gate, _| gate.send(message).is_ok()) => {
                approvals.ask_in_background()
            }
            Some(approvals) => approvals.ask().await,
            None => {}
        }
        Ok(())
    }

    /// Lists again unless the list is fresh, and waits for the approvals that this calls for.
    pub(super) async fn refresh(self: &Arc<Self>, kind: ItemKind) -> Result<(), Error> {
        if self.relist_if_stale(kind, self.freshness.honours_zero_ttl(None)).await? {
            self.ask_approvals().await;
        }
        Ok(())
    }

    /// Lists now, and waits for approvals. Returns the items, not yet filtered, and what changed.
    pub(super) async fn relist<P: Recorded>(
        &self,
        sender: &mut Sender,
    ) -> Result<(Vec<P::Item>, Vec<Drift>), Error> {
        let listing = self.relisting(P::KIND).listing.lock().await;
        let (items, mut drift) = self.read_and_record::<P>(sender).await?;
        drop(listing);
        self.ask_approvals().await;
        let record = self.session.record();
        drift.iter_mut().for_each(|change| change.usable = record.decision.allows(change.kind, &change.name));
        Ok((items, drift))
    }

    /// Requests every page of a list, and neither records nor filters it.
    pub(super) async fn read_list<P: Page>(&self, sender: &mut Sender) -> Result<Listing<P::Item>, Error> {
        let version = || match P::METHOD {
            Method::ToolsList => self.freshness.of(ItemKind::Tool).version(),
            Method::PromptsList => self.freshness.of(ItemKind::Prompt).version(),
            Method::ResourcesList | Method::TemplatesList => self.resource_changes.load(Ordering::Acquire),
            _ => 0,
        };
        listing::read_list::<P>(sender, version).await
    }

    /// Lists everything that the record holds, now. Returns what changed.
    pub(super) async fn recheck(&self) -> Result<Vec<Drift>, Error> {
        let (mut sender, record, mut drift) =
            (Sender::new(&self.session, None), self.session.record(), Vec::new());
        if self.freshness.records(ItemKind::Tool, &record) {
            drift.extend(self.relist::<ListToolsResult>(&mut sender).await?.1);
        }
        if self.freshness.records(ItemKind::Prompt, &record) {
            drift.extend(self.relist::<ListPromptsResult>(&mut sender).await?.1);
        }
        Ok(drift)
    }

    /// One page of the tools that the sender may call. A page cannot be judged alone, so if it differs
    /// from the record, the whole list is read again.
    pub(super) async fn tools_page(
        self: &Arc<Self>,
        sender: &mut Sender,
        cursor: Option<&str>,
    ) -> Result<ListToolsResult, Error> {
        let (mut page, _) = read_page::<ListToolsResult>(sender, cursor).await?;
        filter::keep_first(&mut page.tools, ListToolsResult::name, |_| true);
        let record = self.session.record();
        if page.tools.iter().any(|tool| record.listed.tool(&tool.name) != Some(tool)) {
            self.invalidate(ItemKind::Tool);
            self.refresh(ItemKind::Tool).await?;
        }
        keep_usable::<ListToolsResult>(sender, &mut page.tools)?;
        Ok(page)
    }

    /// Marks a list as changed. The next call that depends on it lists again. While a `drift()` stream
    /// is open, a task does so at once.
    pub(super) fn invalidate(self: &Arc<Self>, kind: ItemKind) {
        let relisting = self.relisting(kind);
        self.freshness.of(kind).invalidate();
        self.on_change.notify_waiters();
        if self.router.has(&Topic::Drift) && !relisting.has_background_task.swap(true, Ordering::AcqRel) {
            tokio::spawn(Arc::clone(self).refresh_in_background(kind));
        }
    }

    pub(super) fn invalidate_resources(&self) {
        self.resource_changes.fetch_add(1, Ordering::AcqRel);
        self.on_change.notify_waiters();
    }

    /// Completes when any list is next invalidated, counting from this call.
    pub(super) fn next_change(&self) -> Notified<'_> {
        self.on_change.notified()
    }

    /// Invalidates each list that has been read, because a notification of a change may have been lost.
    pub(super) fn invalidate_all(self: &Arc<Self>) {
        for kind in KINDS.into_iter().filter(|kind| self.freshness.of(*kind).has_been_listed()) {
            self.invalidate(kind);
        }
    }

    /// Reports how `now` differs from `before`, at once: approvals are asked for afterwards.
    pub(super) fn report_drift(&self, before: &Record, now: &Record) -> Vec<Drift> {
        let drift = Drift::between(before, now);
        if !drift.is_empty() {
            now.emit();
        }
        drift.iter().for_each(|change| self.router.report_drift(change));
        self.approvals.iter().for_each(|approvals| approvals.note_reported(&drift));
        drift
    }

    pub(super) async fn ask_approvals(&self) {
        if let Some(approvals) = &self.approvals {
            approvals.ask().await;
        }
    }

    /// Returns whether it listed. Either way, the record then holds a listing that is fresh, or that
    /// was requested after this was called.
    async fn relist_if_stale(&self, kind: ItemKind, honours_zero_ttl: bool) -> Result<bool, Error> {
        let age = self.freshness.of(kind);
        let called = age.now();
        let _listing = self.relisting(kind).listing.lock().await;
        let is_needed =
            age.is_stale(honours_zero_ttl) && self.freshness.records(kind, &self.session.record());
        if !is_needed || age.was_listed_since(called) {
            return Ok(false);
        }
        let mut sender = Sender::new(&self.session, None);
        match kind {
            ItemKind::Tool => self.read_and_record::<ListToolsResult>(&mut sender).await.map(|_| true),
            _ => self.read_and_record::<ListPromptsResult>(&mut sender).await.map(|_| true),
        }
    }

    /// Lists, decides again, and reports the drift. The caller holds the list's lock.
    async fn read_and_record<P: Recorded>(
        &self,
        sender: &mut Sender,
    ) -> Result<(Vec<P::Item>, Vec<Drift>), Error> {
        let age = self.freshness.of(P::KIND);
        let (requested, generation) = (age.now(), self.session.state().generation);
        let listing = self.read_list::<P>(sender).await?;
        let is_unchanged = P::is_in(&listing.items, &self.session.record());
        let change = self.session.update(|state| {
            // A new negotiation has brought its own listing, and this one may be the old server's.
            if state.generation != generation {
                return None;
            }
            age.set_listed(requested, listing.ttl);
            if is_unchanged || !self.freshness.records(P::KIND, &state.record) {
                return None;
            }
            let before = Arc::clone(&state.record);
            P::store(&listing.items, Arc::make_mut(&mut state.record));
            self.session.decide(state);
            Some((before, Arc::clone(&state.record)))
        });
        let drift = change.map(|(before, now)| self.report_drift(&before, &now));
        Ok((listing.items, drift.unwrap_or_default()))
    }

    /// Lists again, at most once in each interval, for as long as the list keeps changing.
    async fn refresh_in_background(self: Arc<Self>, kind: ItemKind) {
        let relisting = self.relisting(kind);
        loop {
            let version = self.freshness.of(kind).version();
            match self.relist_if_stale(kind, self.freshness.honours_zero_ttl(None)).await {
                // We do not wait for the approver, because that would delay reporting the next change.
                Ok(true) => self.approvals.iter().for_each(|approvals| approvals.ask_in_background()),
                Ok(false) => {}
                Err(error) => tracing::debug!(%error, "could not list again after a change"),
            }
            tokio::select! {
                () = tokio::time::sleep(BACKGROUND_INTERVAL) => {}
                () = self.session.peer.calls.closed() => return,
            }
            relisting.has_background_task.store(false, Ordering::Release);
            if self.freshness.of(kind).version() == version
                || relisting.has_background_task.swap(true, Ordering::AcqRel)
            {
                return;
            }
        }
    }

    fn relisting(&self, kind: ItemKind) -> &Relisting {
        if kind == ItemKind::Tool { &self.tools } else { &self.prompts }
    }
}
