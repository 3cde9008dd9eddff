//! Connects to a server, negotiates with it, and negotiates again when it has changed.

mod connector;
mod error;
mod handshake;
mod inbound;
mod probe_memory;
mod recorder;
mod renewer;
mod supervisor;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

pub(super) use connector::{Connector, Options};
pub use error::ConnectError;

use super::catalog::{Approver, Catalog, warning_for};
use super::request::Sender;
use super::session::Session;
use super::subscription::Router;
use crate::Capability;
use crate::caps::{PromptsListChanged, ResourcesListChanged, ToolsListChanged};
use crate::error::Error;
use crate::negotiation::{ItemKind, Reason, Record};
use crate::protocol::ListResourcesResult;
use crate::sync::lock;

/// The parts of one client's engine, which all its handles share.
pub(super) struct Connection {
    pub session: Arc<Session>,
    pub router: Arc<Router>,
    pub catalog: Arc<Catalog>,
    /// The session that is being negotiated to take the place of `session`, if there is one.
    draft: Mutex<Option<Arc<Session>>>,
}

impl Connection {
    fn new(session: Arc<Session>, approver: Option<Approver>) -> Arc<Self> {
        let router = Router::new(session.peer.limits);
        Connection::of(Catalog::new(&session, &router, approver))
    }

    fn of(catalog: Arc<Catalog>) -> Arc<Self> {
        let (session, router) = (Arc::clone(&catalog.session), Arc::clone(&catalog.router));
        Arc::new(Connection { session, router, catalog, draft: Mutex::default() })
    }

    /// Begins a new negotiation, on a copy of the engine that no handle can see.
    fn begin_draft(&self) -> Arc<Connection> {
        let session = self.session.draft();
        *lock(&self.draft) = Some(Arc::clone(&session));
        Connection::of(self.catalog.draft(&session))
    }

    fn end_draft(&self) {
        *lock(&self.draft) = None;
    }

    fn draft_session(&self) -> Option<Arc<Session>> {
        lock(&self.draft).clone()
    }

    /// Reads the lists that the policy has something to say about.
    async fn read_lists(&self) -> Result<(), Error> {
        for kind in ItemKind::LISTED.into_iter().chain([ItemKind::Resource]) {
            let listed = match kind {
                ItemKind::Resource => self.find_required_resources().await,
                _ => self.catalog.refresh(kind).await,
            };
            if let Err(error) = listed {
                self.session.warn(warning_for(kind, error)?);
            }
        }
        Ok(())
    }

    /// Some servers list a few items at first, and announce the others as they finish starting. If an
    /// item that is locked or required is missing, this waits a short time for such announcements.
    async fn wait_for_late_items(&self) -> Result<(), Error> {
        let (began, max_wait) = (Instant::now(), self.session.config.late_items_timeout);
        while may_be_listed_later(&self.session.record()) && began.elapsed() < max_wait {
            // Registered before listing, so that a change during the listing is not missed.
            let change = self.catalog.next_change();
            self.read_lists().await?;
            if may_be_listed_later(&self.session.record()) {
                // Some servers announce a change with every listing, so there is a pause between two.
                let next_listing = async { tokio::join!(change, sleep(Duration::from_millis(50))) };
                tokio::select! {
                    _ = timeout(max_wait.saturating_sub(began.elapsed()), next_listing) => {}
                    () = self.session.peer.calls.closed() => break,
                }
            }
        }
        Ok(())
    }

    async fn find_required_resources(&self) -> Result<(), Error> {
        let record = self.session.record();
        let required = &record.policy.resources.required;
        if required.is_empty() || !record.decision.effective.contains("resources") {
            return Ok(());
        }
        let listing =
            self.catalog.read_list::<ListResourcesResult>(&mut Sender::new(&self.session, None)).await?;
        let uris = listing.items.into_iter().map(|resource| resource.uri);
        let found = uris.filter(|uri| required.contains(uri)).collect();
        self.session.redecide(|record| record.listed.resources = Some(found));
        Ok(())
    }
}

/// Whether an item that is locked or required is absent from a list whose changes the server announces.
fn may_be_listed_later(record: &Record) -> bool {
    let announces = |kind| {
        record.decision.effective.contains(match kind {
            ItemKind::Tool => ToolsListChanged::NAME,
            ItemKind::Prompt => PromptsListChanged::NAME,
            ItemKind::Resource | ItemKind::Template => ResourcesListChanged::NAME,
            _ => return false,
        })
    };
    let mut missing =
        record.decision.missing.iter().filter(|refusal| refusal.reason == Reason::NotAdvertised);
    missing.any(|refusal| announces(refusal.kind))
        || record.policy.all_pins().any(|(kind, name, _)| announces(kind) && !record.listed.has(kind, name))
}
