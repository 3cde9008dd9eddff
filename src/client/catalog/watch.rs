//! Keeps a `subscriptions/listen` open for changes of the lists. From 2026-07-28, a server reports
//! changes only to a client that listens.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use super::Catalog;
use crate::Capability;
use crate::caps::{PromptsListChanged, ResourcesListChanged, ToolsListChanged};
use crate::client::request::Sender;
use crate::client::session::Era;
use crate::client::subscription::{Feed, Topic};
use crate::error::Error;
use crate::negotiation::ItemKind;
use crate::protocol::SubscriptionFilter;
use crate::sync::spawn_boxed;

/// The pause before listening again. It doubles while attempts fail, and is reset by one that succeeds.
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// The task that listens during one negotiation. The next negotiation starts its own.
pub(crate) struct ListWatcher {
    catalog: Arc<Catalog>,
    filter: SubscriptionFilter,
    generation: u64,
}

impl ListWatcher {
    /// Starts listening, if the server has to be asked for changes that it can report. The request is
    /// queued at once, so that no change falls between it and a listing that follows.
    pub(crate) fn start(catalog: &Arc<Catalog>) {
        let state = catalog.session.state();
        let if_announced = |kind, flag| {
            (catalog.freshness.records(kind, &state.record) && state.record.decision.effective.contains(flag))
                .then_some(true)
        };
        let mut filter = SubscriptionFilter::new();
        filter.tools_list_changed = if_announced(ItemKind::Tool, ToolsListChanged::NAME);
        filter.prompts_list_changed = if_announced(ItemKind::Prompt, PromptsListChanged::NAME);
        filter.resources_list_changed = if_announced(ItemKind::Template, ResourcesListChanged::NAME);
        if matches!(state.era, Era::Handshake) || filter == SubscriptionFilter::new() {
            return;
        }
        let watcher = ListWatcher { catalog: Arc::clone(catalog), filter, generation: state.generation };
        if let Some(feed) = watcher.listen() {
            spawn_boxed(watcher.run(feed));
        }
    }

    /// `None` if the session has closed, expired or been negotiated again.
    fn listen(&self) -> Option<Feed> {
        let Catalog { session, router, .. } = &*self.catalog;
        let mut feed = Feed::passive(router, Sender::new(session, None), Topic::Nothing);
        (self.is_current() && feed.listen(&self.filter).is_ok()).then_some(feed)
    }

    fn is_current(&self) -> bool {
        self.catalog.session.state().generation == self.generation
    }

    /// The notifications themselves reach the catalog like any others. This only keeps the stream open.
    async fn run(self, mut feed: Feed) {
        let (session, mut backoff, mut is_first) = (&self.catalog.session, MIN_BACKOFF, true);
        loop {
            match feed.acknowledgement().await {
                _ if !self.is_current() => return,
                Ok(granted) if self.filter.is_within(&granted) => {
                    backoff = MIN_BACKOFF;
                    self.catalog.invalidate_all();
                }
                Err(Error::Closed(_)) => return,
                // The server may be restarting.
                Err(error) if error.is_transient() => {}
                // It used to accept this request, so it has restarted with fewer capabilities.
                _ if !is_first && session.server_may_change_silently() => return session.expire(),
                _ => {
                    let warning = "the server advertises `listChanged`, but did not agree to report changes";
                    return session.warn(warning.to_owned());
                }
            }
            while poll_fn(|cx| feed.poll_event(cx)).await.is_some() {}
            self.catalog.invalidate_all();
            tokio::select! {
                () = tokio::time::sleep(backoff) => backoff = (backoff * 2).min(MAX_BACKOFF),
                () = session.peer.calls.closed() => return,
            }
            let Some(next) = self.listen() else { return };
            (feed, is_first) = (next, false);
        }
    }
}
