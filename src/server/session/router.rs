//! Finds the era and the client of each message that a session receives.

use std::sync::Arc;

use super::Session;
use super::dispatch::Dispatcher;
use crate::connection::{MessageHandler, Outbox, Responder};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::server::request::{NegotiatedClient, Params, ParsedRequest, TransportInfo};

/// Receives the messages that one sender, as the transport knows it, sends to a session.
pub(crate) struct Router<'a> {
    pub session: &'a Session,
    transport: TransportInfo,
    /// Where the replies go.
    pub outbox: &'a Outbox,
}

impl<'a> Router<'a> {
    pub(crate) fn new(session: &'a Session, transport: TransportInfo, outbox: &'a Outbox) -> Self {
        Router { session, transport, outbox }
    }

    /// Answers a request in the era that it belongs to.
    pub(crate) fn route(&self, request: &ParsedRequest<'_>, responder: Responder) {
        let session = self.session;
        let client = match request.method {
            _ if self.is_stateless(request) => session.stateless_client(request.params.meta),
            Some(Method::Initialize) => return session.initialize(request.json, responder),
            // The specification allows `ping` before `initialize`, when there is no gate to ask yet.
            Some(Method::Ping) if session.server.config.accepts_handshake() => {
                return responder.reply(Ok("{}"));
            }
            _ => self.initialized_client(request),
        };
        match client {
            Ok(client) => self.dispatch(client, request, responder),
            Err(error) => responder.reply(Err(&error)),
        }
    }

    /// Answers a request whose client is known.
    pub(crate) fn dispatch(
        &self,
        client: Arc<NegotiatedClient>,
        request: &ParsedRequest<'_>,
        responder: Responder,
    ) {
        Dispatcher {
            session: self.session,
            transport: &self.transport,
            outbox: self.outbox,
            client,
            request,
        }
        .dispatch(responder);
    }

    /// Whether to treat `request` as stateless. Before `initialize`, nearly every request is, so that
    /// its error can say what its `_meta` lacks.
    fn is_stateless(&self, request: &ParsedRequest<'_>) -> bool {
        let (config, meta) = (&self.session.server.config, request.params.meta);
        let is_initialized = self.session.is_initialized();
        config.accepts_stateless()
            && match (meta.version, request.method) {
                _ if meta.names_stateless_version() => true,
                (_, Some(Method::Initialize)) => false,
                (None, Some(Method::Discover)) => true,
                (None, Some(Method::Ping)) => !config.accepts_handshake(),
                _ => !is_initialized,
            }
    }

    /// The client of a request in the handshake era.
    fn initialized_client(&self, request: &ParsedRequest<'_>) -> Result<Arc<NegotiatedClient>, RpcError> {
        let Some(handshake) = self.session.handshake.get() else {
            return Err(match request.method {
                Some(Method::Discover) | None => RpcError::method_not_found(request.name),
                _ => RpcError::new(RpcError::INVALID_REQUEST, "send `initialize` first"),
            });
        };
        handshake.warn_if_unfinished();
        Ok(Arc::clone(&handshake.client))
    }
}

impl MessageHandler for Router<'_> {
    fn request(&self, name: &str, params: &str, responder: Responder) {
        match ParsedRequest::parse(name, params) {
            Ok(request) => self.route(&request, responder),
            Err(error) => responder.reply(Err(&error)),
        }
    }

    fn notification(&self, name: &str, params: &str) {
        if let (Some(Method::Initialized), Some(handshake)) =
            (Method::parse(name), self.session.handshake.get())
        {
            handshake.finish();
        }
        let Some(listener) = self.session.server.registry.listener(name) else { return };
        let client = self.session.notifying_client(Params::parse(params).unwrap_or_default().meta);
        if client.is_none_or(|client| listener.run(client.gate(), params).is_err()) {
            tracing::debug!(method = name, "dropped a notification that the negotiation does not allow");
        }
    }
}
