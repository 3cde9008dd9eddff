//! A `POST`: its body goes to a session, and what the session sends back is the response.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;

use bytes::{Buf, BufMut};
use http::{HeaderMap, StatusCode};
use http_body::Body;
use tokio::time::timeout;

use super::admission::Admission;
use super::endpoint::Endpoint;
use super::limits::STALL_TIMEOUT_UNDER_PRESSURE;
use super::output::{Output, Source};
use super::response::{self, HttpResult, Rejection};
use super::routing::{PostRouter, Routing, VersionHeader};
use super::sessions::SessionGuard;
use super::{HttpBody, HttpLimits};
use crate::connection::{Charge, Kind, Messages, Outbox};
use crate::server::request::TransportInfo;
use crate::server::session::Session;
use crate::transport::http::headers::{JSON, SESSION_ID, has_media_type};

/// A reply up to this size is handed to the connection at once, and no longer counted. It fits into
/// a socket's buffer whether or not the client reads.
const MAX_WHOLE_REPLY_BYTES: usize = 64 << 10;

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
    admission: Option<Admission>,
    client_charge: Option<Charge>,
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
        response::check_accept(self.headers, JSON, "application/json, text/event-stream")?;
        self.endpoint.admissions.admit(self.limits, self.endpoint.budget(self.limits))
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
            loop {
                let next_frame = poll_fn(|cx| body.as_mut().poll_frame(cx));
                let frame = match timeout(STALL_TIMEOUT_UNDER_PRESSURE, next_frame).await {
                    Ok(Some(frame)) => frame,
                    Ok(None) => return Ok(bytes),
                    Err(_) if bytes.is_empty() || !admission.body.is_under_pressure() => continue,
                    Err(_) => {
                        let message =
                            "the body stopped arriving while the server is short of memory; send it again";
                        return Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, message));
                    }
                };
                let unreadable =
                    |error| Rejection::bad_request(format_args!("the body could not be read: {error}"));
                let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
                if data.remaining() > max - bytes.len() {
                    return Err(too_large());
                }
                if !admission.body.try_add(data.remaining()) {
                    return Err(Rejection::busy("too much data is in flight"));
                }
                bytes.put(data);
            }
        };
        tokio::select! {
            biased;
            read = timeout(limits.body_timeout, reading) => read.unwrap_or_else(|_| {
                let message = format_args!("the body did not arrive within {:?}", limits.body_timeout);
                Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, message))
            }),
            // The request would be rejected once its body had arrived, so there is no reason to wait.
            () = self.endpoint.admissions.wait_for_shutdown() => Err(Rejection::shutting_down()),
        }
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
            client_charge: None,
        };
        let (budget, is_reply_only) = (admission.body.budget(), transport.is_reply_only);
        exchange.outbox.set_budget(budget.clone().charge());
        let session = match &exchange.shared_session {
            Some(guard) => guard.session(),
            None => exchange.own_session.insert(endpoint.new_session(version, budget.clone())),
        };
        admission.attach(&session.peer, &exchange.outbox)?;
        exchange.admission = Some(admission);

        let has_client = version.has_client(session);
        let routing = if first_byte == Some(b'[') && exchange.shared_session.is_some() {
            exchange.receive_batch(self.headers.clone(), version, transport, body);
            None
        } else {
            let _open = exchange.outbox.close_after_guard();
            let router = PostRouter::new(session, transport, &exchange.outbox, self.headers, version);
            router.receive(&body).await;
            drop(body);
            let routing;
            (routing, exchange.client_charge) = router.finish();
            routing
        };

        let mut messages = Messages::default();
        let has_ended = if is_reply_only {
            !exchange.outbox.take(&mut messages).await
        } else {
            timeout(self.limits.keep_alive, exchange.outbox.take(&mut messages)).await == Ok(false)
        };
        match routing {
            None if has_ended && has_client => return Ok(response::empty(StatusCode::ACCEPTED)),
            None if has_ended => return Err(Rejection::bad_request(version.no_session_message(config))),
            Some(Routing::Rejected) if has_ended => {
                return Err(Rejection::bad_request(
                    "the header `mcp-method` does not say what the body does",
                ));
            }
            _ if has_ended && is_reply_only => {
                let message = "the request was cancelled before it had a reply";
                return Err(Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, message));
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
            let output =
                Output::events(Source::Request(Box::new(exchange)), messages, self.limits.keep_alive);
            return Ok(response::events(endpoint.body(output, self.limits)));
        };
        let mut response =
            response::json(status, self.reply_body(messages, length, exchange.admission.take()));
        if let Some(session) = exchange.own_session.take_if(|session| session.is_initialized()) {
            response.headers_mut().insert(SESSION_ID, endpoint.open_session(session, caller, self.limits)?);
        }
        Ok(response)
    }

    /// The body for a reply, which is the first `length` bytes of `messages`.
    fn reply_body(&self, messages: Messages, length: usize, mut admission: Option<Admission>) -> HttpBody {
        if length <= MAX_WHOLE_REPLY_BYTES {
            let mut reply = messages.into_lines();
            reply.truncate(length);
            return HttpBody::whole(reply.into());
        }
        // The handler has ended, so the request's own body is no longer kept.
        admission.iter_mut().for_each(|admission| admission.body = Charge::default());
        self.endpoint.body(Output::json(messages, length, admission), self.limits)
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
            PostRouter::new(guard.session(), transport, &outbox, &headers, version).receive(&body).await;
        });
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let Some(admission) = self.admission.take().filter(|_| !self.outbox.is_closed()) else { return };
        let (outbox, session) = (self.outbox.clone(), self.shared_session.take());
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
