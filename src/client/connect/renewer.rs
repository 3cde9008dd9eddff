//! Negotiates again, over any transport, when the server no longer keeps to the last negotiation.
//!
//! Once a session has expired, the gate permits no sending. One task then negotiates on a draft of the
//! session, and the result replaces the old state all at once. Each call that waited goes to the gate
//! again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::Connection;
use super::handshake::Handshake;
use super::supervisor::Supervisor;
use crate::Role;
use crate::client::catalog::ListWatcher;
use crate::client::request::{Sender, single_param};
use crate::client::session::{Era, Session, State};
use crate::client::subscription::{AfterGap, Topic};
use crate::error::Error;
use crate::negotiation::{Message, NegotiationError, Phase};
use crate::protocol::method::Method;
use crate::sync::{BorrowingFuture, spawn_boxed};
use crate::transport::Restarter;

/// The pause between attempts that no call is waiting for. It doubles after each.
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// The task that renews one connection's session. It ends with the connection.
pub(super) struct Renewer(pub Arc<Connection>);

impl Renewer {
    /// With a `restarter`, the task also starts the server's process again when it has ended.
    pub(super) fn start(connection: &Arc<Connection>, restarter: Option<Restarter>) {
        if connection.session.renewal.enable() {
            let (renewer, peer) = (Renewer(Arc::clone(connection)), Arc::clone(&connection.session.peer));
            if let Some(restarter) = restarter {
                return Supervisor::start(renewer, restarter);
            }
            spawn_boxed(async move {
                tokio::select! {
                    biased;
                    () = peer.calls.closed() => {}
                    () = renewer.run() => {}
                }
            });
        }
    }

    async fn run(&self) {
        let (session, mut backoff) = (&self.0.session, MIN_BACKOFF);
        loop {
            self.wait_for_expiry().await;
            let outcome = self.renew(false).await;
            if outcome.is_ok() {
                self.ask_approvals().await;
            }
            let has_failed = outcome.is_err();
            session.renewal.finish(outcome).await;
            if has_failed {
                // Subscriptions depend on the session too, so it is tried again even if no call asks.
                tokio::select! {
                    () = session.renewal.requested() => {}
                    () = sleep(backoff) => backoff = (backoff * 2).min(MAX_BACKOFF),
                }
            } else {
                backoff = MIN_BACKOFF;
            }
        }
    }

    pub(super) async fn wait_for_expiry(&self) {
        while self.0.session.state().phase != Phase::Expired {
            self.0.session.renewal.requested().await;
        }
    }

    /// Negotiates, and puts the result in force. The session stays expired if this fails.
    pub(super) fn renew(&self, skips_probe: bool) -> BorrowingFuture<'_, Result<(), Arc<Error>>> {
        // Boxed, so that an idle connection does not hold the memory of this future.
        Box::pin(async move {
            let outcome = self.negotiate(skips_probe).await;
            self.0.end_draft();
            outcome.map_err(Arc::new)
        })
    }

    async fn negotiate(&self, skips_probe: bool) -> Result<(), Error> {
        let Connection { session, catalog, .. } = &*self.0;
        let draft = self.0.begin_draft();
        let is_agreed =
            Handshake::new(&draft.session, skips_probe).run(session.config.timeout).await?.is_some();
        let mut resubscribed = HashSet::new();
        if is_agreed {
            draft.session.open();
            draft.read_lists().await?;
            resubscribed = self.restore_on(&draft.session).await?;
        }
        let before = session.state();
        catalog.freshness.adopt(&draft.catalog.freshness);
        session.adopt(&draft.session);
        self.0.end_draft();
        self.carry_over_streams(&before, &resubscribed);
        let record = session.record();
        if catalog.report_drift(&before.record, &record).is_empty() {
            record.emit();
        }
        if !is_agreed {
            return Err(NegotiationError { record }.into());
        }
        ListWatcher::start(catalog);
        Ok(())
    }

    /// Asks the application about what a new negotiation has brought.
    pub(super) async fn ask_approvals(&self) {
        let Connection { session, catalog, .. } = &*self.0;
        // On a task of its own, so that an approver that panics or calls the server cannot stop this one.
        let catalog = Arc::clone(catalog);
        let approvals = spawn_boxed(async move {
            tokio::select! {
                () = catalog.ask_approvals() => {}
                () = catalog.session.peer.calls.closed() => {}
            }
        });
        let _ = timeout(session.config.timeout, approvals).await;
    }

    /// Sends a new session of the handshake era our log level and our subscriptions. Returns the URIs
    /// to which it let us subscribe.
    async fn restore_on(&self, draft: &Arc<Session>) -> Result<HashSet<String>, Error> {
        let (before, mut subscribed) = (self.0.session.state(), HashSet::new());
        if matches!(draft.state().era, Era::Stateless { .. }) {
            return Ok(subscribed);
        }
        if let Some(level) = before.log_level {
            is_granted(draft, Message::Plain(Method::SetLevel), &single_param("level", &level)).await?;
        }
        for uri in self.0.router.subscribed_uris() {
            if is_granted(draft, Message::Resource(Method::Subscribe, &uri), "").await? {
                subscribed.insert(uri);
            }
        }
        Ok(subscribed)
    }

    /// Ends each stream that the new negotiation no longer feeds.
    fn carry_over_streams(&self, before: &State, resubscribed: &HashSet<String>) {
        let now = self.0.session.state();
        let may_come = |method| now.gate().effective().method(method, Role::Server).is_ok();
        self.0.router.after_gap(|topic| match (topic, &before.era, &now.era) {
            (Topic::Drift, ..) => AfterGap::Continue,
            (Topic::Every(method), ..) if !may_come(*method) => AfterGap::End,
            (Topic::Every(Method::Log), ..) => AfterGap::Continue,
            (Topic::Every(_), Era::Handshake, Era::Handshake) => AfterGap::ReportChange,
            (Topic::Resource(uri), Era::Handshake, Era::Handshake) if resubscribed.contains(uri) => {
                AfterGap::ReportChange
            }
            // Each of these has a `subscriptions/listen` of its own, and ends when the server ends that.
            (_, Era::Stateless { .. }, Era::Stateless { .. }) => match topic {
                Topic::Every(_) => AfterGap::Continue,
                Topic::Resource(_) if may_come(Method::ResourceUpdated) => AfterGap::Continue,
                Topic::Task(_) if may_come(Method::TaskUpdated) => AfterGap::Continue,
                _ => AfterGap::End,
            },
            _ => AfterGap::End,
        });
    }
}

/// Sends a request, and returns whether it succeeded. This fails only if the server could not be asked.
async fn is_granted(session: &Arc<Session>, message: Message<'_>, params: &str) -> Result<bool, Error> {
    match timeout(session.config.timeout, Sender::new(session, None).request(message, params)).await {
        Ok(Err(error)) if error.is_unanswered() => Err(error),
        outcome => Ok(matches!(outcome, Ok(Ok(_)))),
    }
}
