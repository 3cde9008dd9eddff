//! Tells which era the message of a `POST` is in, and so which rules and statuses are its own.

use std::sync::{Arc, OnceLock};

use http::{HeaderMap, StatusCode};

use super::mirrors;
use crate::connection::{Receiver, Responder};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::revision::Revision;
use crate::server::builder::Core;
use crate::server::request::Params;
use crate::server::session::{ClientView, Receiving};
use crate::transport::http::headers::PROTOCOL_VERSION;

/// What `initialize` says is kept for as long as the session.
const MAX_INITIALIZE_BYTES: usize = 256 << 10;

/// What `MCP-Protocol-Version` says.
#[derive(Clone, Copy)]
pub(super) enum Declared {
    Nothing,
    Handshake,
    Stateless(Revision),
    /// No revision that this server speaks.
    Other,
}

/// How a message was taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Taken {
    Handshake,
    Stateless,
    /// A request or a notification that did not pass the checks of the transport.
    Refused,
}

/// Receives the message of one `POST`.
pub(super) struct Posted<'a> {
    pub receiving: Receiving<'a>,
    pub headers: &'a HeaderMap,
    pub declared: Declared,
    /// It stays unset for a reply, an accepted notification, and what is not JSON-RPC.
    pub taken: OnceLock<Taken>,
}

impl Declared {
    pub(super) fn by(headers: &HeaderMap, core: &Core) -> Self {
        let Some(value) = headers.get(PROTOCOL_VERSION) else { return Declared::Nothing };
        let revision = value.to_str().ok().and_then(|text| text.trim().parse::<Revision>().ok());
        match revision.filter(|revision| core.revisions.contains(*revision)) {
            Some(revision) if revision.has_handshake() => Declared::Handshake,
            Some(revision) => Declared::Stateless(revision),
            None => Declared::Other,
        }
    }

    pub(super) fn why_no_session(self, core: &Core) -> String {
        match self {
            Declared::Nothing | Declared::Handshake if core.newest(true).is_some() => {
                "send `initialize` first, and then the `Mcp-Session-Id` of its response with each request"
                    .to_owned()
            }
            _ => format!(
                "`MCP-Protocol-Version` must name a revision of this server's: {}",
                core.revisions.list()
            ),
        }
    }
}

impl Taken {
    /// The status for an error. In a session, 404 would mean that the session has ended.
    pub(super) fn status(taken: Option<Self>, code: i64) -> StatusCode {
        match (taken, code) {
            (Some(Taken::Refused), RpcError::INTERNAL_ERROR) => StatusCode::INTERNAL_SERVER_ERROR,
            (None | Some(Taken::Refused), _)
            | (_, RpcError::UNSUPPORTED_VERSION)
            | (Some(Taken::Stateless), RpcError::HEADER_MISMATCH | RpcError::MISSING_CLIENT_CAPABILITY) => {
                StatusCode::BAD_REQUEST
            }
            (Some(Taken::Stateless), RpcError::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        }
    }
}

impl Posted<'_> {
    /// Whether a message that is not a request has a conversation to go to.
    pub(super) fn has_context(&self) -> bool {
        self.is_in_session() || matches!(self.declared, Declared::Stateless(_))
    }

    fn is_in_session(&self) -> bool {
        self.receiving.session.handshake.get().is_some()
    }

    /// Either the header or the body can say so, so that neither gets a request past the other's checks.
    fn is_stateless(&self, method: Option<Method>, version: Option<&str>) -> bool {
        let core = &self.receiving.session.core;
        let names_handshake =
            |version: &str| serde_json::from_str(version).is_ok_and(Revision::has_handshake);
        core.newest(false).is_some()
            && match (version, method) {
                (Some(version), _) if !names_handshake(version) => true,
                (_, Some(Method::Initialize)) => false,
                (Some(_), _) if !self.is_in_session() => true,
                (None, Some(Method::Discover)) => true,
                _ => core.newest(true).is_none() || matches!(self.declared, Declared::Stateless(_)),
            }
    }

    /// The client of a stateless request, or `None` for a request of the handshake era.
    fn admit(
        &self,
        name: &str,
        text: &str,
        params: &Params<'_>,
    ) -> Result<Option<Arc<ClientView>>, RpcError> {
        let (session, method, meta) = (self.receiving.session, Method::parse(name), params.meta);
        let invalid = |message| Err(RpcError::new(RpcError::INVALID_REQUEST, message));
        if self.is_stateless(method, meta.version) {
            mirrors::check_version(self.headers, meta.version)?;
            // Before the other headers, which a revision that we do not speak may not have.
            let client = session.stateless_client(meta)?;
            mirrors::check_request(self.headers, &session.core, name, (text, params))?;
            return Ok(Some(client));
        }
        mirrors::check_method_if_named(self.headers, name)?;
        match method {
            _ if self.is_in_session() => Ok(None),
            Some(Method::Initialize) if text.len() <= MAX_INITIALIZE_BYTES => Ok(None),
            Some(Method::Initialize) => invalid(format!(
                "the parameters of `initialize` are larger than {MAX_INITIALIZE_BYTES} bytes"
            )),
            _ => invalid(self.declared.why_no_session(&session.core)),
        }
    }
}

impl Receiver for Posted<'_> {
    fn request(&self, name: &str, text: &str, responder: Responder) {
        let admitted = Params::parse(text).and_then(|params| Ok((self.admit(name, text, &params)?, params)));
        let taken = match admitted {
            Ok((Some(client), params)) => {
                self.receiving.dispatch(client, name, Method::parse(name), (text, &params), responder);
                Taken::Stateless
            }
            Ok((None, params)) => {
                self.receiving.route(name, text, &params, responder);
                Taken::Handshake
            }
            Err(error) => {
                responder.reply(Err(&error));
                Taken::Refused
            }
        };
        _ = self.taken.set(taken);
    }

    fn notification(&self, name: &str, params: &str) {
        if !self.is_in_session() && mirrors::check_method_if_named(self.headers, name).is_err() {
            _ = self.taken.set(Taken::Refused);
        } else if self.has_context() {
            self.receiving.notification(name, params);
        }
    }
}
