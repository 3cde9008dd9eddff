//! One client's connection, and the negotiation behind each of its requests.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use super::builder::Core;
use super::recent::RecentClients;
use super::request::{Meta, Params, required_text};
use super::subscribers::{Seat, Subscriber};
use crate::connection::{Closed, Output, Peer, Receiver, Responder};
use crate::negotiation::{Advertisement, Gate, ItemKind, Reason, Record, Refusal, capabilities};
use crate::protocol::measure::Measure;
use crate::protocol::method::Method;
use crate::protocol::{InitializeResult, LogLevel, Object, RawJson, RpcError, meta_key};
use crate::revision::Revision;
use crate::text::Escaped;
use crate::{ClientSide, Limits, Policy, Role};

/// The keys and values in what a client says about itself, which is kept parsed for as long as it is served.
const MAX_ADVERTISED_VALUES: usize = 2000;

/// Dropping it cancels the client's requests.
pub(super) struct Session {
    pub core: Arc<Core>,
    pub peer: Arc<Peer>,
    /// Set by the first `initialize` that succeeds.
    pub handshake: OnceLock<Handshake>,
    recent: Arc<RecentClients>,
}

pub(super) struct Handshake {
    pub client: Arc<ClientView>,
    pub seat: Seat,
    params: Value,
    result: String,
    is_finished: AtomicBool,
}

/// A client whose revision is agreed.
pub(super) struct ClientView {
    pub record: Record,
    pub revision: Revision,
    /// Set by `logging/setLevel`.
    pub log_level: Mutex<LogLevel>,
}

/// What the transport knows of where a message came from.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub caller: Option<Arc<str>>,
    #[cfg(feature = "http-server")]
    pub extensions: Option<Arc<http::Extensions>>,
}

/// A session, for the messages of one origin.
pub(super) struct Receiving<'a> {
    pub session: &'a Session,
    pub origin: Origin,
}

impl Origin {
    pub(super) fn of(caller: String) -> Self {
        Origin {
            caller: Some(caller.into()),
            #[cfg(feature = "http-server")]
            extensions: None,
        }
    }
}

impl Session {
    pub(super) fn new(core: &Arc<Core>) -> Self {
        Session::sharing(core, core.settings.limits, Arc::new(RecentClients::new(1)))
    }

    /// For a transport on which one client's requests arrive in many sessions.
    pub(super) fn sharing(core: &Arc<Core>, limits: Limits, recent: Arc<RecentClients>) -> Self {
        let peer = Peer::new(Role::Server, limits);
        Session { core: Arc::clone(core), peer, handshake: OnceLock::new(), recent }
    }

    pub(super) fn receiving_from(&self, origin: Origin) -> Receiving<'_> {
        Receiving { session: self, origin }
    }

    fn initialize(&self, params: &str, responder: Responder) {
        if let Err(error) = check_advertisement(params) {
            return responder.reply(Err(&self.break_off(error)));
        }
        let mut params: Value = serde_json::from_str(params).unwrap_or_default();
        params.as_object_mut().map(|params| params.remove("_meta"));
        if let Some(first) = self.handshake.get() {
            let changed = RpcError::new(
                RpcError::INVALID_REQUEST,
                "this session is initialized already; to change anything, open another",
            );
            return responder.reply(if first.params == params { Ok(&first.result) } else { Err(&changed) });
        }
        let client = match self.agree(&params) {
            Ok(client) => client,
            Err(error) => return responder.reply(Err(&error)),
        };
        let (core, revision) = (&self.core, client.revision);
        let mut result =
            InitializeResult::new(revision.as_str(), core.advertisement(revision), core.info(revision));
        result.instructions.clone_from(&core.settings.instructions);
        let result = RawJson::of(&result).to_string();
        let lists = [Method::ToolsChanged, Method::PromptsChanged, Method::ResourcesChanged];
        let lists =
            lists.into_iter().filter(|method| client.gate().method(*method, Role::Server).is_ok()).collect();
        let subscriber =
            Subscriber { outbox: self.peer.outbox.clone(), tag: None, lists, uris: Default::default() };
        self.peer.set_revision(revision);
        let seat = Seat::take(&core.shared, subscriber, |_| responder.reply(Ok(&result)));
        self.handshake.get_or_init(|| Handshake {
            client,
            seat,
            params,
            result,
            is_finished: AtomicBool::new(false),
        });
    }

    fn agree(&self, params: &Value) -> Result<Arc<ClientView>, RpcError> {
        let asked = params["protocolVersion"]
            .as_str()
            .ok_or_else(|| self.break_off(RpcError::invalid_params("`protocolVersion` must be a string")))?;
        let mut advertisement = Advertisement::from_initialize_params(params);
        let is_ours =
            |revision: &Revision| revision.has_handshake() && self.core.revisions.contains(*revision);
        let agreed = asked.parse().ok().filter(is_ours).or(self.core.newest(true));
        if let Some(counter) = agreed.filter(|agreed| agreed.as_str() != asked) {
            advertisement.statement.party.revisions.push(counter.to_string());
            advertisement
                .statement
                .warnings
                .push(format!("the client asked for `{}`, and was offered {counter}", Escaped::new(asked)));
        }
        let client = self.judge(&advertisement, agreed).ok_or_else(|| self.unsupported(asked))?;
        client.check_required()?;
        Ok(client)
    }

    /// Decides, and leaves the record. `None` if there is no revision in common.
    fn judge(
        &self,
        advertisement: &Advertisement<ClientSide>,
        agreed: Option<Revision>,
    ) -> Option<Arc<ClientView>> {
        let mut record = self.own_record(agreed);
        record.hear(&advertisement.statement);
        record.decide();
        record.emit();
        Some(Arc::new(ClientView {
            revision: record.decision.revision?,
            record,
            log_level: Mutex::new(LogLevel::Info),
        }))
    }

    /// Leaves the record of a client whose advertisement cannot be read. `error` must not quote it.
    fn break_off(&self, error: RpcError) -> RpcError {
        let mut record = self.own_record(None);
        record.failure = Some(format!("the client's advertisement was not usable: {}", error.message));
        record.emit();
        error
    }

    /// A record with only our side filled in.
    fn own_record(&self, agreed: Option<Revision>) -> Record {
        let core = &self.core;
        let mut record = Record::new(Role::Server, core.revisions, Policy::allow_all());
        (record.server.name, record.server.version) =
            (Some(core.settings.info.name.clone()), Some(core.settings.info.version.clone()));
        record.server.capabilities = core.advertisement(agreed.unwrap_or(core.revisions.newest));
        record.required.clone_from(&core.settings.required);
        record
    }

    fn unsupported(&self, requested: &str) -> RpcError {
        let (supported, requested) = (self.core.supported(), Escaped::new(requested).to_string());
        let how = if self.core.newest(true).is_some() {
            ", those before 2026-07-28 through `initialize`"
        } else {
            ""
        };
        let message = format!(
            "unsupported protocol version `{requested}`; this server speaks {}{how}",
            self.core.revisions.list()
        );
        RpcError::new(RpcError::UNSUPPORTED_VERSION, message)
            .data(json!({"supported": supported, "requested": requested}))
    }

    /// Whether a request says that it stands alone, to a server that can take it so.
    fn is_stateless(&self, meta: Meta<'_>, method: Option<Method>) -> bool {
        let names_handshake =
            |version: &str| serde_json::from_str(version).is_ok_and(Revision::has_handshake);
        self.core.newest(false).is_some()
            && match meta.version {
                Some(version) => {
                    !names_handshake(version)
                        || (self.handshake.get().is_none() && method != Some(Method::Initialize))
                }
                None => {
                    method == Some(Method::Discover)
                        || (method == Some(Method::Ping) && self.core.newest(true).is_none())
                        || (self.handshake.get().is_none()
                            && !matches!(method, Some(Method::Initialize | Method::Ping)))
                }
            }
    }

    pub(super) fn stateless_client(&self, meta: Meta<'_>) -> Result<Arc<ClientView>, RpcError> {
        let written = [meta.version, meta.capabilities, meta.info].map(|member| member.unwrap_or("null"));
        if let Some(client) = self.recent.find(written) {
            return Ok(client);
        }
        written.into_iter().try_for_each(check_advertisement).map_err(|error| self.break_off(error))?;
        let lacking = |key: &str| {
            let or = if self.core.newest(true).is_some() { ", or send `initialize` first" } else { "" };
            RpcError::invalid_params(format_args!("put `{key}` into the request's `_meta`{or}"))
        };
        let asked = required_text(meta.version, "").map_err(|_| lacking(meta_key::PROTOCOL_VERSION))?;
        let agreed = asked
            .parse()
            .ok()
            .filter(|asked: &Revision| !asked.has_handshake() && self.core.revisions.contains(*asked));
        let [version, capabilities, info] =
            written.map(|json| serde_json::from_str::<Value>(json).unwrap_or_default());
        if agreed.is_some() && !(capabilities.is_object() || capabilities.is_array()) {
            return Err(self.break_off(lacking(meta_key::CLIENT_CAPABILITIES)));
        }
        let meta = json!({meta_key::PROTOCOL_VERSION: version, meta_key::CLIENT_CAPABILITIES: capabilities, meta_key::CLIENT_INFO: info});
        let client = self
            .judge(&Advertisement::from_request_meta(&meta), agreed)
            .ok_or_else(|| self.unsupported(&asked))?;
        if self.handshake.get().is_none() {
            self.peer.set_revision(client.revision);
        }
        self.recent.keep(written, &client);
        Ok(client)
    }

    /// The client of a request in the handshake era.
    fn initialized_client(&self, name: &str, method: Option<Method>) -> Result<Arc<ClientView>, RpcError> {
        let Some(handshake) = self.handshake.get() else {
            return Err(match method {
                Some(Method::Discover) | None => RpcError::method_not_found(name),
                _ => RpcError::new(RpcError::INVALID_REQUEST, "send `initialize` first"),
            });
        };
        if method != Some(Method::Ping) && !handshake.is_finished.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "the client sent a request without `notifications/initialized`; it is served all the same"
            );
        }
        Ok(Arc::clone(&handshake.client))
    }
}

fn check_advertisement(json: &str) -> Result<(), RpcError> {
    if Measure::has_more_values(json, MAX_ADVERTISED_VALUES) {
        return Err(RpcError::invalid_params(format_args!(
            "a client may describe itself in {MAX_ADVERTISED_VALUES} keys and values; advertise less"
        )));
    }
    Ok(())
}

impl Drop for Session {
    fn drop(&mut self) {
        self.peer.close(Closed::new("the session has ended", None, Output::default()));
    }
}

impl Receiving<'_> {
    /// Answers a request in the era that it belongs to.
    pub(super) fn route(&self, name: &str, text: &str, params: &Params<'_>, responder: Responder) {
        let (session, method) = (self.session, Method::parse(name));
        let meta = params.meta;
        let client = match method {
            _ if session.is_stateless(meta, method) => session.stateless_client(meta),
            Some(Method::Initialize) => return session.initialize(text, responder),
            Some(Method::Ping) if session.core.newest(true).is_some() => return responder.reply(Ok("{}")),
            _ => session.initialized_client(name, method),
        };
        match client {
            Ok(client) => self.dispatch(client, name, method, (text, params), responder),
            Err(error) => responder.reply(Err(&error)),
        }
    }
}

impl Receiver for Receiving<'_> {
    fn request(&self, name: &str, text: &str, responder: Responder) {
        match Params::parse(text) {
            Ok(params) => self.route(name, text, &params, responder),
            Err(error) => responder.reply(Err(&error)),
        }
    }

    fn notification(&self, name: &str, params: &str) {
        let (core, handshake) = (&self.session.core, self.session.handshake.get());
        if let (Some(Method::Initialized), Some(handshake)) = (Method::parse(name), handshake) {
            handshake.is_finished.store(true, Ordering::Relaxed);
        }
        let Some((needs, listener)) = core.settings.listeners.get(name) else { return };
        // A notification carries no revision, so without a handshake it is taken to be in the newest.
        let revision = handshake.map(|handshake| handshake.client.revision).or(core.newest(false));
        let is_advertised = |name: &str| {
            core.settings
                .advertised
                .get(name)
                .zip(revision)
                .is_some_and(|(range, revision)| range.contains(revision))
        };
        if needs.iter().all(|need| is_advertised(&need.name)) {
            listener(params);
        }
    }
}

impl ClientView {
    pub(super) fn gate(&self) -> Gate<'_> {
        Gate::new(&self.record, &[])
    }

    /// Fails for a client that lacks what the server requires of all.
    pub(super) fn check_required(&self) -> Result<(), RpcError> {
        match self.record.decision.missing.as_slice() {
            [] => Ok(()),
            missing => Err(self.refuse(missing)),
        }
    }

    /// Whether this client is not shown an item for which it lacks `unmet`. From 2026-07-28 a list
    /// may depend on the revision, but not on the client.
    pub(super) fn hides(&self, unmet: &[Refusal]) -> bool {
        let is_missing_capability = |refusal: &Refusal| {
            refusal.kind == ItemKind::Capability && refusal.reason == Reason::NotAdvertised
        };
        unmet.iter().any(|refusal| self.revision.has_handshake() || !is_missing_capability(refusal))
    }

    /// The error for a request that needs `unmet`.
    pub(super) fn refuse(&self, unmet: &[Refusal]) -> RpcError {
        let reasons = unmet.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        let names = unmet
            .iter()
            .filter(|refusal| refusal.kind == ItemKind::Capability)
            .map(|refusal| refusal.name.as_str());
        let required: Object = capabilities::write(Role::Client, names, |_| None);
        let code =
            if self.hides(unmet) { RpcError::INVALID_PARAMS } else { RpcError::MISSING_CLIENT_CAPABILITY };
        RpcError::new(code, format_args!("this needs more of the client: {reasons}"))
            .data(json!({"requiredCapabilities": required}))
    }

    /// The same error, with the code that the agreed revision has for it.
    pub(super) fn fit(&self, mut error: RpcError) -> RpcError {
        if error.code == RpcError::RESOURCE_NOT_FOUND && !self.revision.has_handshake() {
            error.code = RpcError::INVALID_PARAMS;
        }
        error
    }
}
