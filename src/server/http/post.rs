//! A `POST`: its body goes to a session, and what the session sends back is the response.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;

use bytes::{Buf, BufMut, Bytes};
use http::{HeaderMap, StatusCode};
use http_body::Body;
use tokio::time::timeout;

use super::admission::Admission;
use super::endpoint::{Endpoint, SESSION_QUEUE_BYTES};
use super::response::{self, HttpResult, Rejection};
use super::routing::{PostRouter, Routing, VersionHeader};
use super::sessions::SessionGuard;
use super::{HttpBody, HttpLimits};
use crate::connection::{Kind, Messages, Outbox};
use crate::server::request::TransportInfo;
use crate::server::session::Session;
use crate::transport::http::headers::{EVENT_STREAM, JSON, SESSION_ID, has_media_type};

/// One `POST`, from its headers to its response.
pub(super) struct Post<'a> {
    pub endpoint: &'a Endpoint,
    pub limits: &'a HttpLimits,
    pub headers: &'a HeaderMap,
}

/// A request that is being answered. It is dropped early if the client disconnects.
pub(super) struct Exchange {
    pub outbox: Outbox,
    /// The session of a stateless request, which ends with it. So a disconnect cancels the request.
    own_session: Option<Session>,
    /// The session of a request of the handshake era, in which it keeps running after a disconnect.
    shared_session: Option<SessionGuard>,
    /// Released when the handler has ended.
    pub admission: Option<Admission>,
}

/// A large reply, which counts against the limits until the connection has written it.
struct UnreadReply {
    reply: Vec<u8>,
    _admission: Admission,
}

impl Post<'_> {
    /// Checks the headers, and counts the request against the limits.
    pub(super) fn admit(&self) -> Result<Admission, Rejection> {
        // A web page can post a form or plain text to any site without a CORS preflight, but not JSON.
        if !has_media_type(self.headers, JSON) {
            return Err(Rejection::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send `Content-Type: application/json`",
            ));
        }
        response::check_accept(self.headers, &[JSON, EVENT_STREAM])?;
        self.endpoint.admissions.admit(self.limits)
    }

    pub(super) async fn read_body(
        &self,
        body: impl Body<Error: Display>,
        admission: &mut Admission,
    ) -> Result<Vec<u8>, Rejection> {
        let (limits, max) = (self.limits, self.endpoint.server.config.settings.limits.message_bytes);
        let too_large = || {
            Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("the body is larger than {max} bytes"))
        };
        if body.size_hint().lower() > max as u64 {
            return Err(too_large());
        }
        let (mut body, mut bytes) = (pin!(body), Vec::new());
        let reading = async {
            while let Some(frame) = poll_fn(|cx| body.as_mut().poll_frame(cx)).await {
                let unreadable =
                    |error| Rejection::bad_request(format_args!("the body could not be read: {error}"));
                let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
                if data.remaining() > max - bytes.len() {
                    return Err(too_large());
                }
                if !admission.try_reserve(data.remaining(), limits.held_bytes.max(max)) {
                    return Err(Rejection::busy("too much data is in flight"));
                }
                bytes.put(data);
            }
            Ok(bytes)
        };
        timeout(limits.body_timeout, reading).await.unwrap_or_else(|_| {
            let message = format_args!("the body did not arrive within {:?}", limits.body_timeout);
            Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, message))
        })
    }

    /// Gives `body` to its session. The response is JSON if the first message back is the reply, and
    /// otherwise a stream of events.
    pub(super) async fn respond(
        &self,
        transport: TransportInfo,
        body: Vec<u8>,
        admission: Admission,
    ) -> HttpResult {
        let (endpoint, config) = (self.endpoint, &self.endpoint.server.config);
        let first_byte =
            body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii_start().first().copied();
        if first_byte.is_none() {
            return Err(Rejection::bad_request("the body is empty; send one JSON-RPC message"));
        }
        let (version, caller) = (VersionHeader::read(self.headers, config), transport.caller.clone());
        let mut exchange = Exchange {
            outbox: Outbox::new(config.settings.limits.queued_bytes),
            own_session: None,
            shared_session: endpoint.find_session(self.headers, version, &transport)?,
            admission: None,
        };
        let session = match &exchange.shared_session {
            Some(guard) => guard.session(),
            None => exchange.own_session.insert(endpoint.new_session(version)),
        };
        admission.attach(&session.peer, &exchange.outbox)?;
        exchange.admission = Some(admission);

        let has_client = version.has_client(session);
        let routing = if first_byte == Some(b'[') && exchange.shared_session.is_some() {
            exchange.receive_batch(self.headers.clone(), version, transport, body);
            None
        } else {
            let _open = exchange.outbox.close_after_guard();
            let router = PostRouter::new(session, transport, self.headers, version);
            router.receive(&body, &exchange.outbox).await;
            drop(body);
            router.into_routing()
        };

        let (mut messages, keep_alive) = (Messages::default(), self.limits.keep_alive);
        let has_ended = timeout(keep_alive, exchange.outbox.take(&mut messages)).await == Ok(false);
        match routing {
            None if has_ended && has_client => return Ok(response::empty(StatusCode::ACCEPTED)),
            None if has_ended => return Err(Rejection::bad_request(version.no_session_message(config))),
            Some(Routing::Rejected) if has_ended => {
                return Err(Rejection::bad_request(
                    "the header `mcp-method` does not say what the body does",
                ));
            }
            _ => {}
        }
        let reply = messages.iter().next().and_then(|first| match first.kind() {
            Kind::Result => Some((StatusCode::OK, first.json().len())),
            Kind::Error { code } => Some((Routing::status(routing, *code), first.json().len())),
            _ => None,
        });
        // A request that is slow or was cancelled also gets a stream, which can be kept alive and can
        // end without a reply.
        let Some((status, length)) = reply else {
            exchange.outbox.discard_kinds();
            return Ok(response::events(HttpBody::of_request(exchange, messages.lines(), keep_alive)));
        };
        let mut reply = messages.into_lines();
        reply.truncate(length);
        let mut response = response::json(status, exchange.finish(reply));
        if let Some(session) = exchange.own_session.take_if(|session| session.is_initialized()) {
            session.peer.outbox.discard_kinds();
            session
                .peer
                .outbox
                .close_beyond(config.settings.limits.queued_bytes.max(2 * SESSION_QUEUE_BYTES));
            response.headers_mut().insert(SESSION_ID, endpoint.sessions.open(session, caller, self.limits)?);
        }
        Ok(response)
    }
}

impl Exchange {
    /// Reads a batch on a task of its own, because that may have to wait for the response to be read.
    fn receive_batch(
        &self,
        headers: HeaderMap,
        version: VersionHeader,
        transport: TransportInfo,
        body: Vec<u8>,
    ) {
        let Some(guard) = self.shared_session.clone() else { return };
        let outbox = self.outbox.close_after_guard();
        tokio::spawn(async move {
            PostRouter::new(guard.session(), transport, &headers, version).receive(&body, &outbox).await;
        });
    }

    /// Makes the response's body from `reply`.
    fn finish(&mut self, reply: Vec<u8>) -> Bytes {
        let mut admission = self.admission.take();
        match admission.take_if(|admission| admission.set_unread(reply.len())) {
            Some(admission) => Bytes::from_owner(UnreadReply { reply, _admission: admission }),
            None => reply.into(),
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let Some(mut admission) = self.admission.take().filter(|_| !self.outbox.is_closed()) else { return };
        let (outbox, session) = (self.outbox.clone(), self.shared_session.take());
        admission.set_unread(0);
        // The handler may still be running. Its output is discarded, so that it does not wait for a
        // reader, and it counts against the limits until it ends.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                let _kept = (admission, session);
                while outbox.take(&mut Messages::default()).await {}
            });
        }
    }
}

impl AsRef<[u8]> for UnreadReply {
    fn as_ref(&self) -> &[u8] {
        &self.reply
    }
}
