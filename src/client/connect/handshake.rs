//! The first requests of a negotiation. They find out which era the server is in, and what it advertises.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use crate::Role;
use crate::client::request::supported_revisions;
use crate::client::session::{Era, Introduction, Session};
use crate::connection::PendingCall;
use crate::error::Error;
use crate::negotiation::{Advertisement, PeerInfo};
use crate::protocol::method::Method;
use crate::protocol::{Object, RpcError, from_peer, meta_key};
use crate::revision::Revision;

/// One attempt to agree a revision. The *probe* is a `server/discover` that is sent first, when both
/// eras are acceptable. If the server does not know it, `initialize` follows.
pub(super) struct Handshake<'a> {
    session: &'a Session,
    /// The revisions that we accept, oldest first: those that begin with `initialize`, and the others.
    with_initialize: Vec<Revision>,
    stateless: Vec<Revision>,
    /// How long to wait for the probe's answer. `None` to begin with `initialize`.
    probe_timeout: Option<Duration>,
    /// The request that was sent last.
    awaiting: Method,
    has_sent_discover: bool,
    pub was_probe_ignored: bool,
}

/// What a server said about itself, and what we had advertised to it.
#[derive(Default)]
struct ServerHello {
    server: PeerInfo,
    introduction: Introduction,
    our_capabilities: Object,
}

/// What we learn from the answer to `initialize` or `server/discover`.
enum Answer {
    Hello(Box<ServerHello>),
    /// The server speaks these revisions, and not the one that we tried.
    OtherRevisions(Vec<String>),
    /// The server does not know `server/discover`.
    NeedsInitialize,
}

impl<'a> Handshake<'a> {
    pub(super) fn new(session: &'a Session, skips_probe: bool) -> Self {
        let (record, config) = (session.record(), &session.config);
        let accepted = record.client.revisions.iter().filter_map(|date| date.parse().ok());
        let (with_initialize, stateless) = accepted.partition(|revision: &Revision| revision.has_handshake());
        // A person who is signing in must not be taken for a server that ignores the probe.
        let cap = |wait: Duration| {
            if session.transport.may_wait_for_sign_in() {
                Duration::MAX
            } else {
                wait.min(config.timeout / 2)
            }
        };
        let probe_timeout = config.probe_timeout.filter(|_| !skips_probe).map(cap);
        Handshake {
            session,
            with_initialize,
            stateless,
            probe_timeout,
            awaiting: Method::Initialize,
            has_sent_discover: false,
            was_probe_ignored: false,
        }
    }

    /// Makes the server's answer the session's negotiation. Returns the agreed revision, if there is one.
    pub(super) async fn run(&mut self, time_left: Duration) -> Result<Option<Revision>, Error> {
        let Ok(hello) = timeout(time_left, self.get_hello()).await else {
            return Err(Error::Timeout {
                method: self.awaiting.name().to_owned(),
                after: self.session.config.timeout,
            });
        };
        Ok(self.adopt(hello?))
    }

    /// After the connection has closed: whether it is worth trying again without the probe. Some
    /// servers of the handshake era exit when they get an unknown method.
    pub(super) fn may_have_crashed_on_probe(&self) -> bool {
        self.probe_timeout.is_some() && self.has_sent_discover && !self.with_initialize.is_empty()
    }

    async fn get_hello(&mut self) -> Result<ServerHello, Error> {
        let mut answer = match (
            self.stateless.last().copied(),
            self.with_initialize.last().copied(),
            self.probe_timeout,
        ) {
            (Some(stateless), Some(fallback), Some(wait)) => self.probe(stateless, fallback, wait).await?,
            (_, Some(revision), _) | (Some(revision), None, _) => self.try_revision(revision).await?,
            (None, None, _) => Answer::OtherRevisions(Vec::new()),
        };
        // At most one more try for each era, with a revision that the server has named.
        for _ in 0..2 {
            let next = match &answer {
                Answer::Hello(_) => None,
                Answer::OtherRevisions(named) => self.newest_among(named),
                Answer::NeedsInitialize => self.with_initialize.last().copied(),
            };
            let Some(revision) = next else { break };
            answer = self.try_revision(revision).await?;
        }
        // If there is no revision in common, the record still says which ones the server named.
        let mut hello = ServerHello::default();
        match answer {
            Answer::Hello(answered) => hello = *answered,
            Answer::OtherRevisions(named) if self.newest_among(&named).is_some() => {
                return Err(Error::invalid_reply(
                    "the server refuses the very revision that it says it speaks",
                ));
            }
            Answer::OtherRevisions(named) => hello.server.party.revisions = named,
            Answer::NeedsInitialize => {}
        }
        Ok(hello)
    }

    /// The newest of the `named` revisions that we accept.
    fn newest_among(&self, named: &[String]) -> Option<Revision> {
        let accepted = self.with_initialize.iter().chain(&self.stateless).copied();
        accepted.filter(|revision| named.iter().any(|date| date == revision.as_str())).max()
    }

    /// Sends `server/discover`, and if no answer comes within `wait`, `initialize` too.
    async fn probe(
        &mut self,
        stateless: Revision,
        fallback: Revision,
        wait: Duration,
    ) -> Result<Answer, Error> {
        let (mut probe, ours) = self.send(stateless)?;
        if let Ok(reply) = timeout(wait, probe.reply()).await {
            return self.read(stateless, ours, reply);
        }
        // The server may only be slow to start, and then answers the two in either order.
        let initialized = self.try_revision(fallback).await;
        let wait = if matches!(initialized, Err(Error::Rpc(_))) { wait } else { Duration::ZERO };
        let late = timeout(wait, probe.reply()).await;
        self.was_probe_ignored = late.is_err();
        let is_http = self.session.transport.is_http();
        match (initialized, late) {
            // The HTTP transport goes on in the era of the last handshake request, so the probe is sent again.
            (Err(Error::Rpc(_)), Ok(Ok(_))) if is_http => self.try_revision(stateless).await,
            (Err(Error::Rpc(_)) | Ok(Answer::OtherRevisions(_)), Ok(reply @ Ok(_))) if !is_http => {
                self.read(stateless, ours, reply)
            }
            (Ok(Answer::Hello(mut hello)), Ok(reply)) => {
                if let Ok(Answer::Hello(_)) = self.read(stateless, ours, reply) {
                    hello.server.warnings.push(format!(
                        "the server also speaks {stateless}, but said so after the probe had timed out; pin that revision to be sure of it"
                    ));
                }
                Ok(Answer::Hello(hello))
            }
            (initialized, _) => initialized,
        }
    }

    async fn try_revision(&mut self, revision: Revision) -> Result<Answer, Error> {
        let (mut call, ours) = self.send(revision)?;
        let reply = call.reply().await;
        self.read(revision, ours, reply)
    }

    /// Sends `initialize` or `server/discover`, whichever `revision` has. Returns the call, and the
    /// capabilities that it advertises.
    fn send(&mut self, revision: Revision) -> Result<(PendingCall, Object), Error> {
        let (session, state) = (self.session, self.session.state());
        let (gate, config) = (state.gate(), &session.config);
        let permit = gate.send_handshake(revision).map_err(|denied| session.error_for(denied))?;
        let allowed = |name: &str| gate.effective().allowed_by_policy(Role::Client, name).is_ok();
        let ours = config.handlers.advertisement(revision, &[], allowed);
        let is_discover = self.stateless.contains(&revision);
        self.awaiting = if is_discover { Method::Discover } else { Method::Initialize };
        self.has_sent_discover |= is_discover;
        let mut call = PendingCall::new(&session.peer, false)?;
        call.send(&session.peer.outbox, &permit, |params| {
            if is_discover {
                params.raw("_meta", &config.request_meta(revision, &ours));
            } else {
                params.value("protocolVersion", &revision).value("capabilities", &ours);
                params.value("clientInfo", &config.info(revision));
            }
        });
        Ok((call, ours))
    }

    /// Interprets the reply to the request that was sent for the revision `tried`.
    fn read(&self, tried: Revision, ours: Object, reply: Result<String, Error>) -> Result<Answer, Error> {
        let is_discover = self.stateless.contains(&tried);
        let result: Value = match reply {
            Ok(result) => serde_json::from_str(&result).map_err(Error::invalid_reply)?,
            Err(Error::Rpc(error)) => return self.read_error(error, is_discover),
            Err(Error::InvalidReply(_)) if is_discover => return Ok(Answer::NeedsInitialize),
            Err(error)
                if is_discover && error.may_mean_unknown_method() && !self.with_initialize.is_empty() =>
            {
                return Ok(Answer::NeedsInitialize);
            }
            Err(error) => return Err(error),
        };
        let (advertisement, info) = match is_discover {
            true if !result["supportedVersions"].is_array() => return Ok(Answer::NeedsInitialize),
            true => (Advertisement::from_discover_result(&result), &result["_meta"][meta_key::SERVER_INFO]),
            false if !result["protocolVersion"].is_string() => {
                return Err(Error::invalid_reply("the result of `initialize` has no `protocolVersion`"));
            }
            false => (Advertisement::from_initialize_result(&result), &result["serverInfo"]),
        };
        if is_discover
            && !self
                .newest_among(advertisement.revisions())
                .is_some_and(|best| self.stateless.contains(&best))
        {
            return Ok(Answer::OtherRevisions(advertisement.revisions().to_vec()));
        }
        let instructions = result["instructions"].as_str().map(str::to_owned);
        let introduction = Introduction { info: from_peer(&info.to_string()).ok(), instructions };
        Ok(Answer::Hello(Box::new(ServerHello {
            server: advertisement.info,
            introduction,
            our_capabilities: ours,
        })))
    }

    fn read_error(&self, error: RpcError, is_discover: bool) -> Result<Answer, Error> {
        match (error.code, supported_revisions(&error), self.stateless.last()) {
            (RpcError::UNSUPPORTED_VERSION, Some(named), _) => Ok(Answer::OtherRevisions(named)),
            // Only a stateless server would miss a header on `initialize`.
            (RpcError::HEADER_MISMATCH, _, Some(stateless)) if !self.has_sent_discover => {
                Ok(Answer::OtherRevisions(vec![stateless.to_string()]))
            }
            (RpcError::HEADER_MISMATCH | RpcError::MISSING_CLIENT_CAPABILITY, ..) => Err(error.into()),
            // Servers of the handshake era reject the probe with many different codes.
            _ if is_discover => Ok(Answer::NeedsInitialize),
            (_, Some(named), _) => Ok(Answer::OtherRevisions(named)),
            (_, None, _) => Err(error.into()),
        }
    }

    /// Puts what the server said into the record, and decides.
    fn adopt(&self, ServerHello { server, introduction, our_capabilities }: ServerHello) -> Option<Revision> {
        let session = self.session;
        session.update(|state| {
            let record = Arc::make_mut(&mut state.record);
            record.set_peer(&server);
            record.client.capabilities = our_capabilities;
            session.decide(state);
            state.introduction = introduction.into();
            let revision = state.record.decision.revision?;
            let request_meta =
                || session.config.request_meta(revision, &state.record.client.capabilities).into();
            state.era = match self.stateless.contains(&revision) {
                true => Era::Stateless { request_meta: request_meta() },
                false => Era::Handshake,
            };
            state.revision = revision;
            session.peer.set_revision(revision);
            Some(revision)
        })
    }
}
