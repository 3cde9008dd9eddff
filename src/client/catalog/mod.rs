//! Keeps the record's lists of tools, prompts and resource templates up to date, since the gate judges calls by them.

mod approval;
mod filter;
mod freshness;
mod listing;
mod recorded;
mod survey;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::sync::futures::Notified;

pub use approval::Approval;
pub(super) use approval::Approver;
pub(super) use filter::{Filtered, drift_for, keep_usable};
pub(super) use listing::{ListTasksResult, read_page, warning_for};
use listing::{Listing, Page, PageTexts};
pub(super) use survey::survey;
pub(super) use watch::ListWatcher;

use super::request::{Negotiation, Sender};
use super::session::Session;
use super::subscription::{Router, Topic};
use crate::error::Error;
use crate::negotiation::{Drift, ItemKind, Message, Record};
use crate::policy::{Definition, Listable};
use crate::protocol::digest_check::Mismatch;
use crate::protocol::method::Method;
use crate::protocol::{ListPromptsResult, ListResourceTemplatesResult, ListToolsResult, Prompt, Tool};
use crate::sync::spawn_boxed;
use approval::Approvals;
use freshness::Freshness;
pub(super) use freshness::Guard;
use recorded::Detail;

/// The least time between two listings that no call is waiting for.
const BACKGROUND_INTERVAL: Duration = Duration::from_secs(1);

/// Lists a server's items whenever they may have changed, and reports the drift.
pub(super) struct Catalog {
    pub session: Arc<Session>,
    pub router: Arc<Router>,
    pub freshness: Freshness,
    tools: Relisting,
    prompts: Relisting,
    templates: Relisting,
    /// Signalled whenever the server announces a change of any list.
    on_change: Notify,
    approvals: Option<Arc<Approvals>>,
}

/// Coordinates the tasks that read one list again.
#[derive(Default)]
struct Relisting {
    /// Held while listing, so that callers share one listing and an old one never replaces a newer.
    listing: tokio::sync::Mutex<Option<RecordedPages>>,
    has_background_task: AtomicBool,
}

/// The listing from which the record's list was made. It is kept only if it may be read again at any call.
struct RecordedPages {
    texts: PageTexts,
    /// The negotiation under which it was read, and how it was stored.
    under: (u64, Detail),
}

impl Catalog {
    pub(super) fn new(session: &Arc<Session>, router: &Arc<Router>, approver: Option<Approver>) -> Arc<Self> {
        let approvals = approver.map(|approver| Approvals::new(approver, session, router));
        Catalog::of(session, Arc::clone(router), Freshness::new(session), approvals)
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
            templates: Relisting::default(),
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
            self.refresh_for(kind, sender, message, Guard::Listing).await?;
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
        guard: Guard,
    ) -> Result<(), Error> {
        if self.relist_if_stale(kind, guard).await? {
            self.ask_approvals_for(sender, message).await;
        }
        Ok(())
    }

    /// Puts into the record the definition that the server has sent in place of running `message`. If
    /// it sent none that we can use, the call lists again.
    pub(super) async fn record_mismatch(
        self: &Arc<Self>,
        sender: &mut Sender,
        message: Message<'_>,
        mismatch: Mismatch,
        under: Negotiation,
    ) {
        let Some((kind, name)) = message.called_item() else { return };
        let Some(live) = self.definition_in(&mismatch, kind, name) else { return self.invalidate(kind) };
        let mut pages = self.relisting(kind).listing.lock().await;
        let change = self.session.update(|state| {
            let before = Arc::clone(&state.record);
            let listed =
                before.listed.definition(kind, name).filter(|_| state.generation == under.generation)?;
            self.session.digest_check.note_versions(kind, name, [listed, &live]);
            if *listed == live {
                return None;
            }
            *pages = None;
            Arc::make_mut(&mut state.record).listed.replace(kind, name, live);
            self.session.decide(state);
            Some((before, Arc::clone(&state.record)))
        });
        change.inspect(|(before, now)| _ = self.report_drift(before, now));
        drop(pages);
        self.ask_approvals_for(sender, message).await;
    }

    fn definition_in(&self, mismatch: &Mismatch, kind: ItemKind, name: &str) -> Option<Definition> {
        let parse =
            if kind == ItemKind::Tool { Definition::parse::<Tool> } else { Definition::parse::<Prompt> };
        let live = parse(mismatch.definition.as_ref()?.as_str()).ok()?;
        if mismatch.digest != Some(live.digest.to_string()) {
            self.session.digest_check.disable();
            self.session.warn("the server computes digests in another way, so calls carry none".to_owned());
            return None;
        }
        let revision = self.session.state().revision;
        let is_sendable =
            live.tool().is_none_or(|tool| self.session.transport.check_tool(tool, revision).is_ok());
        (is_sendable && live.item()?.key() == name).then_some(live)
    }

    async fn ask_approvals_for(&self, sender: &mut Sender, message: Message<'_>) {
        match &self.approvals {
            Some(approvals) if sender.with_gate(|gate, _| gate.send(message).is_ok()) => {
                approvals.ask_in_background()
            }
            Some(approvals) => approvals.ask().await,
            None => {}
        }
    }

    /// Lists again unless the list is fresh, and waits for the approvals that this calls for.
    pub(super) async fn refresh(self: &Arc<Self>, kind: ItemKind) -> Result<(), Error> {
        if self.relist_if_stale(kind, self.freshness.own_guard()).await? && kind != ItemKind::Template {
            self.ask_approvals().await;
        }
        Ok(())
    }

    /// Lists now, and waits for approvals. Returns the items, not yet filtered, and what changed.
    pub(super) async fn relist<P: Page<Item: Listable>>(
        &self,
        sender: &mut Sender,
    ) -> Result<(Vec<P::Item>, Vec<Drift>), Error> {
        let mut pages = self.relisting(P::Item::KIND).listing.lock().await;
        // The caller needs the items, so the listing is parsed even if it is the same.
        *pages = None;
        let (items, mut drift) = self.read_and_record::<P>(sender, &mut pages).await?;
        drop(pages);
        if P::Item::KIND != ItemKind::Template {
            self.ask_approvals().await;
        }
        let record = self.session.record();
        drift.iter_mut().for_each(|change| change.usable = record.decision.allows(change.kind, &change.name));
        Ok((items, drift))
    }

    /// Requests every page of a list, and neither records nor filters it.
    pub(super) async fn read_list<P: Page>(&self, sender: &mut Sender) -> Result<Listing<P::Item>, Error> {
        Ok(self.read_unless_known::<P>(sender, &[]).await?.unwrap_or_default())
    }

    async fn read_unless_known<P: Page>(
        &self,
        sender: &mut Sender,
        known: &[(Option<String>, String)],
    ) -> Result<Option<Listing<P::Item>>, Error> {
        let version = || match P::METHOD {
            Method::ToolsList => self.freshness.of(ItemKind::Tool).version(),
            Method::PromptsList => self.freshness.of(ItemKind::Prompt).version(),
            // One notification announces a change of either.
            Method::ResourcesList | Method::TemplatesList => self.freshness.of(ItemKind::Template).version(),
            _ => 0,
        };
        match listing::read_list::<P>(sender, &version, known).await {
            Err(error) if P::METHOD == Method::TemplatesList && !sender.is_for_handle() => {
                self.without_templates(error).map(Some)
            }
            outcome => outcome,
        }
    }

    /// Many servers have resources and cannot list templates. That must not keep their resources from being read.
    fn without_templates<T>(&self, error: Error) -> Result<Listing<T>, Error> {
        match error {
            Error::NotImplemented { .. } => Ok(Listing::default()),
            Error::Rpc(_) | Error::InvalidReply(_)
                if self.session.record().policy.template_pins.is_empty() =>
            {
                Ok(Listing { ttl: Some(Duration::ZERO), ..Listing::default() })
            }
            error => Err(error),
        }
    }

    /// Lists everything that the record holds, now. Returns what changed.
    pub(super) async fn recheck(&self) -> Result<Vec<Drift>, Error> {
        let (mut sender, record, mut drift) =
            (Sender::new(&self.session, None), self.session.record(), Vec::new());
        for kind in ItemKind::LISTED.into_iter().filter(|kind| self.freshness.records(*kind, &record)) {
            drift.extend(match kind {
                ItemKind::Tool => self.relist::<ListToolsResult>(&mut sender).await?.1,
                ItemKind::Prompt => self.relist::<ListPromptsResult>(&mut sender).await?.1,
                _ => self.relist::<ListResourceTemplatesResult>(&mut sender).await?.1,
            });
        }
        Ok(drift)
    }

    /// One page of the items that the sender may use. A page cannot be judged alone, so if it differs
    /// from the record, the whole list is read again.
    pub(super) async fn page<P: Filtered<Item: Listable>>(
        self: &Arc<Self>,
        sender: &mut Sender,
        cursor: Option<&str>,
    ) -> Result<P, Error> {
        let kind = P::Item::KIND;
        match kind {
            ItemKind::Tool => {}
            ItemKind::Prompt => self.refresh(kind).await?,
            _ => self.catch_up(sender, Message::Plain(P::METHOD)).await?,
        }
        let mut page = read_page::<P>(sender, cursor).await?;
        filter::keep_first(page.items(), P::name, &|_| true);
        let record = self.session.record();
        let differs = |item: &P::Item| record.listed.get(item.key()) != Some(item);
        if self.freshness.records_definitions(kind) && page.items().iter().any(differs) {
            self.invalidate(kind);
            self.refresh(kind).await?;
        }
        keep_usable::<P>(sender, page.items())?;
        Ok(page)
    }

    /// Marks a list as changed. The next call that depends on it lists again. While a `drift()` stream
    /// is open, a task does so at once.
    pub(super) fn invalidate(self: &Arc<Self>, kind: ItemKind) {
        let relisting = self.relisting(kind);
        self.freshness.of(kind).invalidate();
        self.on_change.notify_waiters();
        if self.router.has(&Topic::Drift) && !relisting.has_background_task.swap(true, Ordering::AcqRel) {
            spawn_boxed(Arc::clone(self).refresh_in_background(kind));
        }
    }

    /// Completes when any list is next invalidated, counting from this call.
    pub(super) fn next_change(&self) -> Notified<'_> {
        self.on_change.notified()
    }

    /// Invalidates each list that has been read, because a notification of a change may have been lost.
    pub(super) fn invalidate_all(self: &Arc<Self>) {
        for kind in ItemKind::LISTED.into_iter().filter(|kind| self.freshness.of(*kind).has_been_listed()) {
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
    async fn relist_if_stale(&self, kind: ItemKind, guard: Guard) -> Result<bool, Error> {
        let age = self.freshness.of(kind);
        let called = age.now();
        let pages = &mut *self.relisting(kind).listing.lock().await;
        let is_needed =
            self.freshness.is_stale(kind, guard) && self.freshness.records(kind, &self.session.record());
        if !is_needed || age.was_listed_since(called) {
            return Ok(false);
        }
        let sender = &mut Sender::new(&self.session, None);
        match kind {
            ItemKind::Tool => self.read_and_record::<ListToolsResult>(sender, pages).await.map(|_| true),
            ItemKind::Prompt => self.read_and_record::<ListPromptsResult>(sender, pages).await.map(|_| true),
            _ => self.read_and_record::<ListResourceTemplatesResult>(sender, pages).await.map(|_| true),
        }
    }

    /// Lists, decides again, and reports the drift. `pages` is behind the list's lock. If the server sends
    /// those again, nothing is parsed and no items are returned.
    async fn read_and_record<P: Page<Item: Listable>>(
        &self,
        sender: &mut Sender,
        pages: &mut Option<RecordedPages>,
    ) -> Result<(Vec<P::Item>, Vec<Drift>), Error> {
        let (kind, age) = (P::Item::KIND, self.freshness.of(P::Item::KIND));
        let (requested, generation) = (age.now(), self.session.state().generation);
        let detail =
            if self.freshness.records_definitions(kind) { Detail::Definitions } else { Detail::Names };
        let known = pages.as_ref().filter(|pages| pages.under == (generation, detail));
        let listing = self.read_unless_known::<P>(sender, known.map_or(&[], |pages| &pages.texts)).await?;
        let ttl = listing.as_ref().map_or(Some(Duration::ZERO), |listing| listing.ttl);
        let record = self.session.record();
        let is_recorded = self.freshness.records(kind, &record)
            // Definitions may have become wanted during the listing. The next call then lists again.
            && (detail == Detail::Definitions) == self.freshness.records_definitions(kind);
        let changed =
            listing.as_ref().filter(|listing| is_recorded && !detail.is_in(&listing.items, &record));
        drop(record);
        let change = self.session.update(|state| {
            // A new negotiation has brought its own listing, and this one may be the old server's.
            if state.generation != generation {
                return None;
            }
            age.set_listed(requested, ttl);
            let (listing, before) = (changed?, Arc::clone(&state.record));
            detail.store(&listing.items, Arc::make_mut(&mut state.record));
            self.session.decide(state);
            Some((before, Arc::clone(&state.record)))
        });
        let drift = change.map(|(before, now)| self.report_drift(&before, &now)).unwrap_or_default();
        let Some(Listing { items, texts, .. }) = listing else { return Ok((Vec::new(), drift)) };
        let is_worth_keeping = is_recorded && ttl == Some(Duration::ZERO);
        *pages = is_worth_keeping.then_some(RecordedPages { texts, under: (generation, detail) });
        Ok((items, drift))
    }

    /// Lists again, at most once in each interval, for as long as the list keeps changing.
    async fn refresh_in_background(self: Arc<Self>, kind: ItemKind) {
        let relisting = self.relisting(kind);
        loop {
            let version = self.freshness.of(kind).version();
            match self.relist_if_stale(kind, self.freshness.own_guard()).await {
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
        match kind {
            ItemKind::Tool => &self.tools,
            ItemKind::Prompt => &self.prompts,
            _ => &self.templates,
        }
    }
}
