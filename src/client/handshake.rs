//! The first messages of a session: which era the server is in, and what it advertises.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::session::{Greeting, Session};
use crate::connection::{PendingCall, lock, write_notification};
use crate::negotiation::{Advertisement, Statement};
use crate::protocol::method::Method;
use crate::protocol::{Object, RpcError, Shape, meta_key};
use crate::revision::Revision;
use crate::{Error, Role};

/// The servers that ignored the probe or died of it, by `Target::identity`. The oldest are forgotten.
static UPSET_BY_PROBE: Mutex<VecDeque<u64>> = Mutex::new(VecDeque::new());
const MAX_REMEMBERED: usize = 256;

/// What the server said, and what we had advertised to it.
pub(super) struct Meeting {
    pub statement: Statement,
    pub greeting: Greeting,
    pub ours: Object,
}

/// One attempt at meeting the server.
pub(super) struct Handshake<'a> {
    session: &'a Session,
    accepted: Vec<Revision>,
    /// The request that is being waited for.
    pub awaiting: Method,
    /// Whether `server/discover` was sent.
    pub probed: bool,
    /// Whether it went unanswered.
    pub ignored: bool,
}

/// What an answer tells of the server.
enum Verdict {
    Met(Box<Meeting>),
    /// It speaks these revisions, and not the one that we tried.
    Speaks(Vec<String>),
    /// It knows nothing of `server/discover`.
    HasHandshake,
}

pub(super) fn is_upset_by_probe(identity: u64) -> bool {
    lock(&UPSET_BY_PROBE).contains(&identity)
}

pub(super) fn remember(identity: u64, is_upset: bool) {
    let mut known = lock(&UPSET_BY_PROBE);
    known.retain(|other| *other != identity);
    known.extend(is_upset.then_some(identity));
    if known.len() > MAX_REMEMBERED {
        known.pop_front();
    }
}

impl<'a> Handshake<'a> {
    pub(super) fn new(session: &'a Session) -> Self {
        let accepted =
            session.state().record.client.revisions.iter().filter_map(|date| date.parse().ok()).collect();
        Handshake { session, accepted, awaiting: Method::Initialize, probed: false, ignored: false }
    }

    /// The newest revision of an era that we accept, among `named` if the server has named any.
    fn newest(&self, handshake: bool, named: Option<&[String]>) -> Option<Revision> {
        let is_named = |revision: &Revision| {
            named.is_none_or(|named| named.iter().any(|date| date == revision.as_str()))
        };
        self.accepted
            .iter()
            .copied()
            .filter(|revision| revision.has_handshake() == handshake)
            .filter(is_named)
            .max()
    }

    pub(super) fn can_initialize(&self) -> bool {
        self.newest(true, None).is_some()
    }

    /// Without a `probe` time, it begins with `initialize` if it can.
    pub(super) async fn run(&mut self, probe: Option<Duration>) -> Result<Meeting, Error> {
        let mut verdict = match (self.newest(false, None), self.newest(true, None), probe) {
            (Some(stateless), Some(handshake), Some(patience)) => {
                self.probe(stateless, handshake, patience).await?
            }
            (_, Some(revision), _) | (Some(revision), None, _) => self.attempt(revision).await?,
            (None, None, _) => Verdict::Speaks(Vec::new()),
        };
        // One more try for each era, with a revision that the server has named.
        for _ in 0..2 {
            let next = match &verdict {
                Verdict::Met(_) => None,
                Verdict::Speaks(named) => {
                    self.newest(false, Some(named)).or_else(|| self.newest(true, Some(named)))
                }
                Verdict::HasHandshake => self.newest(true, None),
            };
            let Some(revision) = next else { break };
            verdict = self.attempt(revision).await?;
        }
        let mut statement = Statement::default();
        match verdict {
            Verdict::Met(meeting) => return Ok(*meeting),
            Verdict::Speaks(named)
                if self.newest(false, Some(&named)).or(self.newest(true, Some(&named))).is_some() =>
            {
                return Err(Error::invalid_reply(
                    "the server refuses the very revision that it says it speaks",
                ));
            }
            Verdict::Speaks(named) => statement.party.revisions = named,
            Verdict::HasHandshake => {}
        }
        Ok(Meeting { statement, greeting: Greeting::default(), ours: Object::new() })
    }

    async fn probe(
        &mut self,
        stateless: Revision,
        handshake: Revision,
        patience: Duration,
    ) -> Result<Verdict, Error> {
        let (mut probe, ours) = self.send(stateless)?;
        if let Ok(reply) = timeout(patience, probe.reply()).await {
            return self.judge(stateless, ours, reply);
        }
        // The server may only be slow to start, and then answers the two in either order.
        let initialized = self.attempt(handshake).await;
        let patience = if matches!(initialized, Err(Error::Rpc(_))) { patience } else { Duration::ZERO };
        let late = timeout(patience, probe.reply()).await;
        self.ignored = late.is_err();
        match (initialized, late) {
            // Over HTTP a session goes on from the last attempt, so that must be the one that succeeded.
            (Err(Error::Rpc(_)), Ok(Ok(_))) if self.session.config.is_over_http => {
                self.attempt(stateless).await
            }
            (Err(Error::Rpc(_)) | Ok(Verdict::Speaks(_)), Ok(reply @ Ok(_)))
                if !self.session.config.is_over_http =>
            {
                self.judge(stateless, ours, reply)
            }
            (Ok(Verdict::Met(mut meeting)), Ok(reply)) => {
                if let Ok(Verdict::Met(_)) = self.judge(stateless, ours, reply) {
                    meeting.statement.warnings.push(format!(
                        "the server also speaks {stateless}, but said so after the probe had timed out; pin that revision to be sure of it"
                    ));
                }
                Ok(Verdict::Met(meeting))
            }
            (initialized, _) => initialized,
        }
    }

    async fn attempt(&mut self, revision: Revision) -> Result<Verdict, Error> {
        let (mut call, ours) = self.send(revision)?;
        let reply = call.reply().await;
        self.judge(revision, ours, reply)
    }

    /// Sends `initialize` or `server/discover`, as `revision` has it. Neither is ever cancelled.
    fn send(&mut self, revision: Revision) -> Result<(PendingCall, Object), Error> {
        let (session, state) = (self.session, self.session.state());
        let allowed = |name: &str| state.record.policy.allows_capability(Role::Client, name);
        let ours = session.config.answers.advertisement(revision, &[], allowed);
        self.awaiting = if revision.has_handshake() { Method::Initialize } else { Method::Discover };
        self.probed |= self.awaiting == Method::Discover;
        let mut call = session.peer.call(Some(self.awaiting), false)?;
        call.send(&session.peer.outbox, self.awaiting.name(), |params| {
            if revision.has_handshake() {
                let mut info = session.config.info.clone();
                info.shape(revision);
                params
                    .value("protocolVersion", &revision)
                    .value("capabilities", &ours)
                    .value("clientInfo", &info);
            } else {
                params.raw("_meta", &session.request_meta(revision, &ours));
            }
        });
        call.never_cancel();
        Ok((call, ours))
    }

    fn judge(&self, tried: Revision, ours: Object, reply: Result<String, Error>) -> Result<Verdict, Error> {
        let is_probe = !tried.has_handshake();
        let result: Value = match reply {
            Ok(result) => serde_json::from_str(&result).map_err(Error::invalid_reply)?,
            Err(Error::Rpc(error)) => {
                return match (error.code, supported_revisions(&error)) {
                    (RpcError::UNSUPPORTED_VERSION, Some(named)) => Ok(Verdict::Speaks(named)),
                    // Only a server without a handshake misses a header on `initialize`.
                    (RpcError::HEADER_MISMATCH, _) if !self.probed && self.newest(false, None).is_some() => {
                        Ok(Verdict::Speaks(
                            self.newest(false, None).iter().map(Revision::to_string).collect(),
                        ))
                    }
                    (RpcError::HEADER_MISMATCH | RpcError::MISSING_CLIENT_CAPABILITY, _) => Err(error.into()),
                    // Servers of the handshake era reject the probe with all manner of codes.
                    _ if is_probe => Ok(Verdict::HasHandshake),
                    (_, Some(named)) => Ok(Verdict::Speaks(named)),
                    (_, None) => Err(error.into()),
                };
            }
            Err(Error::InvalidReply(_)) if is_probe => return Ok(Verdict::HasHandshake),
            #[cfg(feature = "http-client")]
            Err(Error::Http(error)) if is_probe && error.is_rejection() && self.can_initialize() => {
                return Ok(Verdict::HasHandshake);
            }
            Err(error) => return Err(error),
        };
        let (advertisement, info) = match is_probe {
            true if !result["supportedVersions"].is_array() => return Ok(Verdict::HasHandshake),
            true => (Advertisement::from_discover_result(&result), &result["_meta"][meta_key::SERVER_INFO]),
            false if !result["protocolVersion"].is_string() => {
                return Err(Error::invalid_reply("the result of `initialize` has no `protocolVersion`"));
            }
            false => (Advertisement::from_initialize_result(&result), &result["serverInfo"]),
        };
        if is_probe && self.newest(false, Some(advertisement.revisions())).is_none() {
            return Ok(Verdict::Speaks(advertisement.revisions().to_vec()));
        }
        let info = crate::protocol::from_peer(&info.to_string()).ok();
        let greeting = Greeting { info, instructions: result["instructions"].as_str().map(str::to_owned) };
        Ok(Verdict::Met(Box::new(Meeting { statement: advertisement.statement, greeting, ours })))
    }
}

fn supported_revisions(error: &RpcError) -> Option<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Data {
        supported: Vec<String>,
    }
    error.data.as_ref()?.parse().ok().map(|Data { supported }| supported).filter(|named| !named.is_empty())
}

impl Session {
    /// Makes what the server said the negotiation in force, in place of any earlier one.
    pub(super) fn adopt(&self, Meeting { statement, greeting, ours }: Meeting) {
        self.amend(|state| {
            let record = std::sync::Arc::make_mut(&mut state.record);
            record.hear(&statement);
            record.client.capabilities = ours;
            record.decide();
            state.greeting = greeting.into();
            (state.tools, state.prompts) = Default::default();
            if let Some(revision) = record.decision.revision {
                state.revision = revision;
                let meta = (!revision.has_handshake())
                    .then(|| self.request_meta(revision, &record.client.capabilities));
                state.request_meta = meta.unwrap_or_default().into();
                self.peer.set_revision(revision);
            }
        });
    }

    /// The third message of the handshake, in the era that has one.
    pub(super) fn send_initialized(&self) {
        if self.state().revision.has_handshake() {
            self.peer.outbox.push(|bytes| write_notification(bytes, Method::Initialized.name(), |_| {}));
        }
    }
}
