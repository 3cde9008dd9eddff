//! The two steps of connecting: agree a revision, and then prove the requirements.

use std::sync::Arc;

use tokio::time::Instant;

use super::handshake::Handshake;
use super::inbound::Inbound;
use super::recorder::Recorder;
use super::renewer::Renewer;
use super::{ConnectError, Connection, probe_memory};
use crate::capability::revision::RevisionRange;
use crate::client::catalog::{Approver, ListWatcher};
use crate::client::session::{Config, Session};
use crate::error::Error;
use crate::negotiation::{ItemKind, Record, Refusal, Requirement};
use crate::revision::Revision;
use crate::sync::{BorrowingFuture, BoxFuture};
use crate::transport::{Link, Restarter, Target};
use crate::{Policy, Role};

/// All that the builder has been told.
pub(crate) struct Options {
    pub config: Config,
    pub approver: Option<Approver>,
    pub policy: Policy,
    pub revisions: RevisionRange,
}

/// A connection on which a revision has been agreed, and nothing proven yet.
pub(crate) struct Connector {
    pub(in crate::client) connection: Arc<Connection>,
    pub link: Arc<Link>,
    /// Whether the handshake has been finished and the lists read.
    has_listed: bool,
    recorder: Recorder,
    /// For a command that is to be started again. The renewer takes it once the server is accepted.
    restarter: Option<Restarter>,
}

// The futures are boxed, so that the generic methods that await them do not compile them again.
impl Connector {
    /// Both steps. If the second fails, the connection is closed.
    pub(crate) fn connect(
        options: Options,
        required: Vec<Requirement>,
        target: Target,
    ) -> BoxFuture<Result<Self, ConnectError>> {
        Box::pin(async move {
            let mut connector = Connector::negotiate(options, required.clone(), target).await?;
            if let Err(error) = connector.narrow(required).await {
                connector.link.close(error.server_was_responsive()).await;
                return Err(error);
            }
            Ok(connector)
        })
    }

    /// The first step. `required` only goes into the record, in case this step fails.
    pub(crate) fn negotiate(
        options: Options,
        required: Vec<Requirement>,
        target: Target,
    ) -> BoxFuture<Result<Self, ConnectError>> {
        let Options { config, approver, policy, revisions } = options;
        let mut record = Record::new(Role::Client, revisions, policy);
        (record.client.name, record.client.version) =
            (Some(config.info.name.clone()), Some(config.info.version.clone()));
        (record.assumed, record.required) = (config.assumed.clone(), required);
        Box::pin(Connector::start(Arc::new(config), approver, record, target))
    }

    /// Starts the server and makes the handshake. A command that crashes on the probe is started again.
    async fn start(
        config: Arc<Config>,
        approver: Option<Approver>,
        record: Record,
        mut target: Target,
    ) -> Result<Self, ConnectError> {
        let (identity, began) = (target.identity(), Instant::now());
        let (mut skips_probe, mut has_crashed) = (identity.is_some_and(probe_memory::failed_recently), false);
        loop {
            let session = Session::new(&config, target.info(), record.clone());
            let connection = Connection::new(Arc::clone(&session), approver.clone());
            let mut recorder = Recorder::new(&session);
            if record.failure.is_some() {
                return Err(recorder.refuse());
            }
            let link = target
                .open(&session.peer, Inbound(Arc::clone(&connection)))
                .map_err(|error| recorder.fail(error))?;
            let mut handshake = Handshake::new(&session, skips_probe);
            let error = match handshake.run(config.timeout.saturating_sub(began.elapsed())).await {
                Err(Error::Closed(closed))
                    if identity.is_some()
                        && !closed.needs_terminal()
                        && handshake.may_have_crashed_on_probe() =>
                {
                    // The next attempt emits the record.
                    recorder.is_pending = false;
                    link.close(false).await;
                    (skips_probe, has_crashed) = (true, true);
                    continue;
                }
                Err(error) => recorder.fail(error),
                Ok(agreed) => {
                    match (identity, agreed.is_some_and(Revision::has_handshake)) {
                        (Some(identity), true) if has_crashed || handshake.was_probe_ignored => {
                            probe_memory::note_failure(identity)
                        }
                        (Some(identity), false) => probe_memory::forget(identity),
                        _ => {}
                    }
                    if agreed.is_some() {
                        return Ok(Connector {
                            connection,
                            restarter: target.into_restarter(&link),
                            link: Arc::new(link),
                            has_listed: false,
                            recorder,
                        });
                    }
                    recorder.refuse()
                }
            };
            link.close(error.server_was_responsive()).await;
            return Err(error);
        }
    }

    /// The second step: finishes the handshake, reads the lists, and checks `required` and the policy.
    /// After a refusal it can be tried again with other requirements.
    pub(crate) fn narrow(
        &mut self,
        required: Vec<Requirement>,
    ) -> BorrowingFuture<'_, Result<(), ConnectError>> {
        Box::pin(async move {
            let Connector { connection, has_listed, recorder, restarter, .. } = self;
            let session = &connection.session;
            let record = session.redecide(|record| record.required = required);
            let wants_more = connection.catalog.freshness.want(&record.policy, &record.required);
            // If only capabilities are missing, the error is complete without listing anything.
            let is_capability = |refusal: &Refusal| refusal.kind == ItemKind::Capability;
            let is_refused = !record.accepted() && record.decision.missing.iter().all(is_capability);
            let had_listed = *has_listed;
            if !is_refused && !had_listed {
                (*has_listed, recorder.is_pending) = (true, true);
                session.open();
                ListWatcher::start(&connection.catalog);
                connection.read_lists().await.map_err(|error| recorder.fail(error))?;
            }
            if !is_refused && had_listed && wants_more {
                connection.read_lists().await.map_err(|error| recorder.fail(error))?;
            }
            if !is_refused {
                connection.wait_for_late_items().await.map_err(|error| recorder.fail(error))?;
            }
            session.peer.calls.check_open().map_err(|error| recorder.fail(error))?;
            if !session.record().accepted() {
                return Err(recorder.refuse());
            }
            recorder.accept();
            Renewer::start(connection, restarter.take());
            Ok(())
        })
    }
}
