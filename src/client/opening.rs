//! The work behind `connect`: reach the server, meet it, and hold it against the requirements.

use std::pin::Pin;
use std::sync::Arc;

use super::ConnectError;
use super::builder::Config;
use super::handshake::{self, Handshake};
use super::inbound::Inbound;
use super::operation::Operation;
use super::session::{Handle, Session, Stage};
use crate::capability::revision::RevisionRange;
use crate::connection::{BoxFuture, Output, lock};
use crate::negotiation::{ItemKind, NegotiationError, Record, Refusal, Requirement};
use crate::protocol::{ListResourcesResult, RpcError};
use crate::revision::Revision;
use crate::transport::Target;
use crate::{Error, Policy, Role};

/// A connection on which a revision has been agreed.
pub(super) struct Opening {
    pub handle: Arc<Handle>,
    /// Whether the handshake has been finished and the lists read.
    is_begun: bool,
    _recorder: Recorder,
}

/// Leaves the record of a negotiation that is dropped before the server is accepted or refused.
struct Recorder(Arc<Session>);

impl Drop for Recorder {
    fn drop(&mut self) {
        if matches!(self.0.state().stage, Stage::Meeting | Stage::Listing) {
            let given_up = "the application gave up connecting".to_owned();
            let record = self.0.redecide(|record| match record.decision.revision {
                Some(_) => record.warn_all([given_up]),
                None => record.failure = Some(given_up),
            });
            record.emit();
            self.0.enter(Stage::Refused);
        }
    }
}

pub(super) fn connect(
    config: Config,
    policy: Policy,
    revisions: RevisionRange,
    required: Vec<Requirement>,
    target: Target,
) -> BoxFuture<Result<Arc<Handle>, ConnectError>> {
    Box::pin(async move {
        let mut opening = Opening::new(config, policy, revisions, required.clone(), target).await?;
        let narrowed = opening.narrow(required).await;
        if let Err(failure) = &narrowed {
            opening.handle.link.close(failure.server_was_responsive()).await;
        }
        narrowed
    })
}

impl Opening {
    pub(super) fn new(
        config: Config,
        policy: Policy,
        revisions: RevisionRange,
        required: Vec<Requirement>,
        target: Target,
    ) -> BoxFuture<Result<Self, ConnectError>> {
        let mut record = Record::new(Role::Client, revisions, policy);
        (record.client.name, record.client.version) =
            (Some(config.info.name.clone()), Some(config.info.version.clone()));
        (record.assumed, record.required) = (config.assumed.clone(), required);
        #[cfg(feature = "http-client")]
        let config = match target.as_http() {
            Some(server) => Config { is_over_http: true, may_sign_in: server.has_token_source(), ..config },
            None => config,
        };
        Box::pin(Opening::meet(Arc::new(config), record, target))
    }

    async fn meet(config: Arc<Config>, record: Record, mut target: Target) -> Result<Self, ConnectError> {
        let identity = target.identity();
        let mut is_upset = identity.is_some_and(handshake::is_upset_by_probe);
        let began = tokio::time::Instant::now();
        loop {
            let session = Session::new(&config, record.clone());
            let recorder = Recorder(Arc::clone(&session));
            if record.failure.is_some() {
                return Err(session.refusal());
            }
            let link = target
                .open(&session.peer, Inbound(Arc::clone(&session)))
                .map_err(|error| session.failure(error))?;
            let probe = config.probe_patience().filter(|_| !is_upset);
            let mut attempt = Handshake::new(&session);
            let met =
                tokio::time::timeout(config.timeout.saturating_sub(began.elapsed()), attempt.run(probe))
                    .await;
            let timed_out =
                |_| Err(Error::Timeout { method: attempt.awaiting.name().to_owned(), after: config.timeout });
            let failure = match met.unwrap_or_else(timed_out) {
                // Some servers of the handshake era die of the probe. A fresh one is not sent it.
                Err(Error::Closed(_))
                    if probe.is_some()
                        && attempt.probed
                        && attempt.can_initialize()
                        && identity.is_some() =>
                {
                    link.close(false).await;
                    // The next attempt leaves the record.
                    session.enter(Stage::Refused);
                    is_upset = true;
                    continue;
                }
                Err(error) => session.failure(error),
                Ok(meeting) => {
                    session.adopt(meeting);
                    let agreed = session.state().record.decision.revision;
                    if let (Some(identity), true) = (identity, attempt.probed || is_upset) {
                        handshake::remember(
                            identity,
                            agreed.is_some_and(Revision::has_handshake) && (is_upset || attempt.ignored),
                        );
                    }
                    if agreed.is_some() {
                        let handle = Handle { session, link: Arc::new(link), restrictions: Arc::default() };
                        return Ok(Opening {
                            handle: Arc::new(handle),
                            is_begun: false,
                            _recorder: recorder,
                        });
                    }
                    session.refusal()
                }
            };
            link.close(failure.server_was_responsive()).await;
            return Err(failure);
        }
    }

    pub(super) fn narrow(
        &mut self,
        required: Vec<Requirement>,
    ) -> Pin<Box<dyn Future<Output = Result<Arc<Handle>, ConnectError>> + Send + '_>> {
        Box::pin(async move {
            let session = Arc::clone(&self.handle.session);
            let record = session.redecide(|record| record.required = required);
            // If only capabilities are at stake, the server need not be troubled further to list what is missing.
            let is_capability = |refusal: &Refusal| refusal.kind == ItemKind::Capability;
            let is_settled = !record.accepted() && record.decision.missing.iter().all(is_capability);
            if !is_settled && !self.is_begun {
                self.is_begun = true;
                session.enter(Stage::Listing);
                session.begin().await.map_err(|error| session.failure(error))?;
            }
            session.peer.check_open().map_err(|error| session.failure(error))?;
            session.note_skipped_lines();
            let record = Arc::clone(&session.state().record);
            if !record.accepted() {
                return Err(session.refusal());
            }
            session.enter(Stage::Accepted);
            record.emit();
            #[cfg(feature = "http-client")]
            session.keep_renewed();
            Ok(Arc::clone(&self.handle))
        })
    }
}

impl Session {
    /// Finishes the handshake, and reads the lists that the policy is about.
    pub(super) async fn begin(self: &Arc<Self>) -> Result<(), Error> {
        self.send_initialized();
        // From now on the server may ask for the roots, so it must hear of a change.
        if let Some(notifier) = &self.config.answers.roots_notifier {
            notifier.attach(self);
        }
        self.watch_lists();
        self.read_lists().await
    }

    pub(super) async fn read_lists(self: &Arc<Self>) -> Result<(), Error> {
        for kind in [ItemKind::Tool, ItemKind::Prompt, ItemKind::Resource] {
            let listed = if kind == ItemKind::Resource {
                self.find_required_resources().await
            } else {
                self.refresh_if_stale(kind).await
            };
            // A server that cannot list one thing may still be good for another.
            let cause = match listed {
                Err(Error::Rpc(error)) if error.code == RpcError::MISSING_CLIENT_CAPABILITY => {
                    return Err(error.into());
                }
                Err(Error::Rpc(error) | Error::NotImplemented { answer: error, .. }) => {
                    format!("error {}", error.code)
                }
                Err(Error::InvalidReply(_)) => "a malformed answer".to_owned(),
                other => {
                    other?;
                    continue;
                }
            };
            self.warn(format!("the server advertises {kind}s, but listing them gave {cause}"));
        }
        Ok(())
    }

    async fn find_required_resources(self: &Arc<Self>) -> Result<(), Error> {
        let record = Arc::clone(&self.state().record);
        let required = &record.policy.resources.required;
        if required.is_empty() || !record.decision.effective.contains("resources") {
            return Ok(());
        }
        let listing = Operation::internal(self).listing_in_time::<ListResourcesResult>().await?;
        let found = listing
            .items
            .into_iter()
            .map(|resource| resource.uri)
            .filter(|uri| required.contains(uri))
            .collect();
        self.redecide(|record| record.listed.resources = Some(found));
        Ok(())
    }

    fn enter(&self, stage: Stage) {
        self.amend(|state| state.stage = stage);
    }

    fn note_skipped_lines(&self) {
        // The text itself could be a secret, so it goes to the log and to errors but not here.
        let count = lock(&self.peer.output).skipped_count;
        if count > 0 {
            self.warn(format!("{count} line(s) of the server's output were not JSON-RPC, and were skipped"));
        }
    }

    /// The server lacks something.
    fn refusal(&self) -> ConnectError {
        self.enter(Stage::Refused);
        self.note_skipped_lines();
        let record = Arc::clone(&self.state().record);
        ConnectError::new(NegotiationError { record: Arc::clone(&record) }.into(), record, Output::default())
    }

    /// The negotiation broke off.
    fn failure(&self, error: Error) -> ConnectError {
        // In our own words alone, since the server's may hold a secret.
        let summary = match &error {
            Error::Closed(closed) => match closed.exit_status() {
                Some(status) => format!("the server's process ended ({status})"),
                None => "the connection ended".to_owned(),
            },
            Error::Spawn { cause, .. } => format!("the server could not be started: {cause}"),
            Error::Rpc(error) => format!("the server answered with error {}", error.code),
            Error::Timeout { .. } | Error::LimitExceeded { .. } => error.to_string(),
            #[cfg(feature = "http-client")]
            Error::Http(error) => match error.status() {
                Some(status) => format!("the server answered HTTP {status}"),
                None => "the server gave no answer over HTTP".to_owned(),
            },
            _ => "the server's answer was not usable".to_owned(),
        };
        self.note_skipped_lines();
        self.enter(Stage::Refused);
        let record = self.redecide(|record| record.failure = Some(summary));
        let output = if matches!(error, Error::Closed(_)) {
            Output::default()
        } else {
            lock(&self.peer.output).clone()
        };
        ConnectError::new(error, record, output)
    }
}
