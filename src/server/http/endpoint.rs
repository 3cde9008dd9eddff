//! The state of one HTTP endpoint, and the requests that concern only a session: `GET` and `DELETE`.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, StatusCode};

use super::admission::Admissions;
use super::output::{Output, Source};
use super::response::{self, HttpResult, Rejection};
use super::routing::VersionHeader;
use super::sessions::{SessionGuard, Sessions};
use super::watchdog::Watchdog;
use super::{HttpBody, HttpLimits};
use crate::Limits;
use crate::connection::{Budget, Usage};
use crate::server::request::TransportInfo;
use crate::server::session::{RecentClients, Session};
use crate::server::state::ServerState;
use crate::transport::http::headers::{EVENT_STREAM, SESSION_ID};

/// How many different stateless clients have their negotiations cached.
const RECENT_CLIENTS: usize = 256;

/// The size at which the queue for a session's `GET` stream counts as full, so that duplicate
/// notifications are dropped. It is small because the client may never open that stream.
const SESSION_QUEUE_BYTES: usize = 64 << 10;

/// What the clones of a service share.
pub(super) struct Endpoint {
    pub server: Arc<ServerState>,
    pub sessions: Arc<Sessions>,
    pub admissions: Arc<Admissions>,
    watchdog: Arc<Watchdog>,
    /// What counts against `held_bytes`.
    usage: Arc<Usage>,
    recent: Arc<RecentClients>,
}

impl Endpoint {
    pub(super) fn new(server: &Arc<ServerState>) -> Self {
        Endpoint {
            server: Arc::clone(server),
            sessions: Arc::default(),
            admissions: Arc::default(),
            watchdog: Arc::default(),
            usage: Arc::default(),
            recent: Arc::new(RecentClients::new(RECENT_CLIENTS)),
        }
    }

    /// Opens the stream of a session's messages that belong to no request.
    pub(super) fn get(
        &self,
        headers: &HeaderMap,
        transport: &TransportInfo,
        limits: &HttpLimits,
    ) -> HttpResult {
        let guard = self.required_session(headers, transport)?;
        response::check_accept(headers, EVENT_STREAM, EVENT_STREAM)?;
        let admission = self.admissions.admit(limits, self.budget(limits))?;
        admission.attach(&guard.session().peer, &guard.session().peer.outbox)?;
        let source = Source::Session { reader: guard.into_reader(), _admission: admission };
        Ok(response::events(self.body(Output::events(source, Default::default(), limits.keep_alive), limits)))
    }

    /// Ends a session.
    pub(super) fn delete(&self, headers: &HeaderMap, transport: &TransportInfo) -> HttpResult {
        self.sessions.end(&self.required_session(headers, transport)?);
        Ok(response::empty(StatusCode::NO_CONTENT))
    }

    pub(super) async fn shutdown(&self) {
        self.admissions.begin_shutdown();
        let grace = self.server.config.settings.limits.shutdown_grace;
        _ = tokio::time::timeout(grace, self.admissions.wait_until_empty()).await;
        self.admissions.cancel_all();
        self.sessions.end_all();
    }

    pub(super) fn budget(&self, limits: &HttpLimits) -> Budget {
        Budget::new(&self.usage, limits.held_bytes, self.server.config.settings.limits.message_bytes)
    }

    /// A body that sends `output`, for as long as its client keeps reading.
    pub(super) fn body(&self, output: Output, limits: &HttpLimits) -> HttpBody {
        let length = output.remaining_length();
        HttpBody::watched(self.watchdog.watch(output, limits.stall_timeout, self.budget(limits)), length)
    }

    /// Keeps a session that has just been initialized, and returns its id.
    pub(super) fn open_session(
        &self,
        session: Session,
        caller: Option<Arc<str>>,
        limits: &HttpLimits,
    ) -> Result<HeaderValue, Rejection> {
        let mut charge = self.budget(limits).long_lived_charge();
        if !charge.try_add(session.retained_bytes()) {
            return Err(Rejection::busy("its sessions hold too much data"));
        }
        let max_queued = self.server.config.settings.limits.queued_bytes.max(2 * SESSION_QUEUE_BYTES);
        session.peer.outbox.discard_kinds();
        session.peer.outbox.close_beyond(max_queued);
        self.sessions.open(session, charge, caller, limits)
    }

    /// The session that a request names. `None` if it names none, or if its revision has no sessions.
    pub(super) fn find_session(
        &self,
        headers: &HeaderMap,
        version: VersionHeader,
        transport: &TransportInfo,
    ) -> Result<Option<SessionGuard>, Rejection> {
        let has_sessions = version.allows_sessions(&self.server.config);
        let id = headers.get(SESSION_ID).filter(|id| has_sessions && !id.is_empty());
        id.map(|id| self.sessions.find(id, transport.caller.as_deref())).transpose()
    }

    /// A session for a `POST` that names none. It is kept only if that `POST` initializes it.
    pub(super) fn new_session(&self, version: VersionHeader, budget: Budget) -> Session {
        let limits = Limits { queued_bytes: SESSION_QUEUE_BYTES, ..self.server.config.settings.limits };
        let session = Session::for_endpoint(&self.server, limits, Arc::clone(&self.recent));
        session.peer.outbox.set_budget(budget.long_lived_charge());
        if let VersionHeader::Stateless(revision) = version {
            session.peer.set_revision(revision);
        }
        session
    }

    fn required_session(
        &self,
        headers: &HeaderMap,
        transport: &TransportInfo,
    ) -> Result<SessionGuard, Rejection> {
        let config = &self.server.config;
        let version = VersionHeader::read(headers, config);
        if !config.accepts_handshake() || matches!(version, VersionHeader::Stateless(_)) {
            return Err(Rejection::method_not_allowed(false));
        }
        let session = self.find_session(headers, version, transport)?;
        session.ok_or_else(|| Rejection::bad_request(version.no_session_message(config)))
    }
}
