//! Decides which era the message of a `POST` is in, and so which header rules and statuses apply to it.

use std::sync::{Arc, OnceLock};

use http::{HeaderMap, StatusCode};

use super::mirrored_headers;
use crate::connection::{Charge, MessageHandler, Outbox, Reader, Responder};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::revision::Revision;
use crate::server::config::Config;
use crate::server::request::{NegotiatedClient, ParsedRequest, TransportInfo};
use crate::server::session::{Router, Session};
use crate::transport::http::headers::PROTOCOL_VERSION;

/// The limit on the parameters of `initialize`, which stay in memory for as long as the session.
const MAX_INITIALIZE_BYTES: usize = 256 << 10;

/// A stateless client that takes more memory than this counts against `held_bytes` while its request
/// runs. A usual client takes less, and is shared by many requests.
const MAX_UNCHARGED_CLIENT_BYTES: usize = 16 << 10;

/// What `MCP-Protocol-Version` says.
#[derive(Clone, Copy)]
pub(super) enum VersionHeader {
    Absent,
    Handshake,
    Stateless(Revision),
    /// It names no revision that this server speaks.
    Unsupported,
}

/// Where the message of a `POST` went.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Routing {
    Handshake,
    Stateless,
    /// It was a request or a notification that did not pass the transport's checks.
    Rejected,
    /// It was a request for which there is no room in `held_bytes`.
    Busy,
}

/// Checks the message of one `POST` against its headers, and passes it on to the session's router.
pub(super) struct PostRouter<'a> {
    router: Router<'a>,
    headers: &'a HeaderMap,
    version: VersionHeader,
    routing: OnceLock<Routing>,
    client_charge: OnceLock<Charge>,
}

impl VersionHeader {
    pub(super) fn read(headers: &HeaderMap, config: &Config) -> Self {
        let Some(value) = headers.get(PROTOCOL_VERSION) else { return VersionHeader::Absent };
        match value.to_str().ok().and_then(|text| config.supported_revision(text.trim())) {
            Some(revision) if revision.has_handshake() => VersionHeader::Handshake,
            Some(revision) => VersionHeader::Stateless(revision),
            None => VersionHeader::Unsupported,
        }
    }

    /// Whether a request with this header can belong to a session.
    pub(super) fn allows_sessions(self, config: &Config) -> bool {
        matches!(self, VersionHeader::Absent | VersionHeader::Handshake) && config.accepts_handshake()
    }

    /// Whether a notification or a reply with this header can be attributed to a client.
    pub(super) fn has_client(self, session: &Session) -> bool {
        session.is_initialized() || matches!(self, VersionHeader::Stateless(_))
    }

    /// What to tell a client whose message needs a session and has none.
    pub(super) fn no_session_message(self, config: &Config) -> String {
        if self.allows_sessions(config) {
            "send `initialize` first, and then the `Mcp-Session-Id` of its response with each request"
                .to_owned()
        } else {
            format!(
                "`MCP-Protocol-Version` must name a revision of this server's: {}",
                config.revisions.list()
            )
        }
    }
}

impl Routing {
    /// The status for the JSON-RPC error `code`. A request in a session never gets 404, which would
    /// mean that the session has ended.
    pub(super) fn status(routing: Option<Self>, code: i64) -> StatusCode {
        match (routing, code) {
            (Some(Routing::Busy), _) => StatusCode::SERVICE_UNAVAILABLE,
            (Some(Routing::Rejected), RpcError::INTERNAL_ERROR) => StatusCode::INTERNAL_SERVER_ERROR,
            (None | Some(Routing::Rejected), _)
            | (_, RpcError::UNSUPPORTED_VERSION)
            | (Some(Routing::Stateless), RpcError::HEADER_MISMATCH | RpcError::MISSING_CLIENT_CAPABILITY) => {
                StatusCode::BAD_REQUEST
            }
            (Some(Routing::Stateless), RpcError::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        }
    }
}

impl<'a> PostRouter<'a> {
    pub(super) fn new(
        session: &'a Session,
        transport: TransportInfo,
        outbox: &'a Outbox,
        headers: &'a HeaderMap,
        version: VersionHeader,
    ) -> Self {
        PostRouter {
            router: Router::new(session, transport, outbox),
            headers,
            version,
            routing: OnceLock::new(),
            client_charge: OnceLock::new(),
        }
    }

    /// Reads the message or the batch in `body`.
    pub(super) async fn receive(&self, body: &[u8]) {
        Reader { peer: &self.router.session.peer, handler: self, outbox: self.router.outbox }
            .receive(body)
            .await;
    }

    /// Where the message went, and a charge to keep while it runs. It has no routing if it was a
    /// reply, an accepted notification, or not JSON-RPC.
    pub(super) fn finish(self) -> (Option<Routing>, Option<Charge>) {
        (self.routing.into_inner(), self.client_charge.into_inner())
    }

    /// Returns whether there is room for `client`. Parsed, its capabilities can be far larger than the body.
    fn try_charge_for(&self, client: &NegotiatedClient) -> bool {
        if client.retained_bytes <= MAX_UNCHARGED_CLIENT_BYTES {
            return true;
        }
        let mut charge = self.router.outbox.budget().charge();
        let fits = charge.try_add(client.retained_bytes);
        _ = self.client_charge.set(charge);
        fits
    }

    /// A request is stateless if either its header or its body says so. Otherwise a client could use
    /// one of them to avoid the checks that apply to the other.
    fn is_stateless(&self, request: &ParsedRequest<'_>) -> bool {
        let (session, meta) = (self.router.session, request.params.meta);
        let config = &session.server.config;
        config.accepts_stateless()
            && match (meta.version, request.method) {
                _ if meta.names_stateless_version() => true,
                (_, Some(Method::Initialize)) => false,
                (Some(_), _) if !session.is_initialized() => true,
                (None, Some(Method::Discover)) => true,
                _ => !config.accepts_handshake() || matches!(self.version, VersionHeader::Stateless(_)),
            }
    }

    /// Applies the transport's rules. Returns the client of a stateless request, and `None` for a
    /// request of the handshake era.
    fn check(&self, request: &ParsedRequest<'_>) -> Result<Option<Arc<NegotiatedClient>>, RpcError> {
        let (session, meta) = (self.router.session, request.params.meta);
        let invalid = |message| Err(RpcError::new(RpcError::INVALID_REQUEST, message));
        if self.is_stateless(request) {
            mirrored_headers::check_version(self.headers, meta.version)?;
            // The revision is negotiated first, because one that we do not speak may lack the other headers.
            let client = session.stateless_client(meta)?;
            mirrored_headers::check_request(self.headers, &session.server.registry.catalog, request)?;
            return Ok(Some(client));
        }
        mirrored_headers::check_method_if_present(self.headers, request.name)?;
        match request.method {
            _ if session.is_initialized() => Ok(None),
            Some(Method::Initialize) if request.json.len() <= MAX_INITIALIZE_BYTES => Ok(None),
            Some(Method::Initialize) => invalid(format!(
                "the parameters of `initialize` are larger than {MAX_INITIALIZE_BYTES} bytes"
            )),
            _ => invalid(self.version.no_session_message(&session.server.config)),
        }
    }
}

impl MessageHandler for PostRouter<'_> {
    fn request(&self, name: &str, params: &str, responder: Responder) {
        let checked =
            ParsedRequest::parse(name, params).and_then(|request| Ok((self.check(&request)?, request)));
        let routing = match checked {
            Ok((Some(client), _)) if !self.try_charge_for(&client) => {
                let message = "the server is at its limit: too much data is in flight; try again later";
                responder.reply(Err(&RpcError::internal(message)));
                Routing::Busy
            }
            Ok((Some(client), request)) => {
                self.router.dispatch(client, &request, responder);
                Routing::Stateless
            }
            Ok((None, request)) => {
                self.router.route(&request, responder);
                Routing::Handshake
            }
            Err(error) => {
                responder.reply(Err(&error));
                Routing::Rejected
            }
        };
        _ = self.routing.set(routing);
    }

    fn notification(&self, name: &str, params: &str) {
        let session = self.router.session;
        if !session.is_initialized() && mirrored_headers::check_method_if_present(self.headers, name).is_err()
        {
            _ = self.routing.set(Routing::Rejected);
        } else if self.version.has_client(session) {
            self.router.notification(name, params);
        }
    }
}
