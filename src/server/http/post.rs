//! A `POST`: its body goes to a session, and what comes out of that is the response.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, BufMut, Bytes};
use http::{HeaderMap, StatusCode};
use http_body::Body;
use tokio::time::timeout;

use super::admission::Ticket;
use super::answer::{self, Rejection};
use super::era::{Declared, Posted, Taken};
use super::sessions::Lease;
use super::{Answer, HttpBody, HttpService, guard};
use crate::Limits;
use crate::connection::{Outbox, Outline};
use crate::server::session::{Origin, Session};
use crate::transport::http::headers::{EVENT_STREAM, JSON, SESSION_ID, has_media_type};

/// When this much waits for a session's `GET` stream, which may never be opened, repeats are dropped.
const BACKLOG_BYTES: usize = 64 << 10;

/// A request that is being answered. It is dropped early if the client disconnects.
pub(super) struct Exchange {
    pub outbox: Outbox,
    /// The session of a stateless request is its own, so a disconnect cancels it.
    own: Option<Session>,
    /// A request of the handshake era runs on in its session.
    lease: Option<Lease>,
    /// It is given back when the handler has ended.
    pub ticket: Option<Ticket>,
}

/// A reply, with its share of the limits.
struct Held {
    reply: Vec<u8>,
    _ticket: Ticket,
}

impl HttpService {
    pub(super) fn admit_post(&self, headers: &HeaderMap) -> Result<Ticket, Rejection> {
        // A web page can post a form or plain text anywhere without asking, but not JSON.
        if !has_media_type(headers, JSON) {
            return Err(Rejection::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send `Content-Type: application/json`",
            ));
        }
        guard::check_accept(headers, &[JSON, EVENT_STREAM])?;
        self.endpoint.admissions.admit(&self.settings.limits)
    }

    pub(super) async fn read(
        &self,
        body: impl Body<Error: Display>,
        ticket: &mut Ticket,
    ) -> Result<Vec<u8>, Rejection> {
        let (limits, most) = (&self.settings.limits, self.endpoint.core.settings.limits.message_bytes);
        let too_large = || {
            Rejection::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format_args!("the body is larger than {most} bytes"),
            )
        };
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        let (mut body, mut bytes) = (pin!(body), Vec::new());
        let reading = async {
            while let Some(frame) = poll_fn(|cx| body.as_mut().poll_frame(cx)).await {
                let unreadable =
                    |error| Rejection::bad_request(format_args!("the body could not be read: {error}"));
                let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
                if data.remaining() > most - bytes.len() {
                    return Err(too_large());
                }
                if !ticket.try_hold(data.remaining(), limits.held_bytes.max(most)) {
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

    pub(super) async fn post(
        &self,
        headers: &HeaderMap,
        origin: Origin,
        body: Vec<u8>,
        ticket: Ticket,
    ) -> Answer {
        let core = &self.endpoint.core;
        let start =
            body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii_start().first().copied();
        if start.is_none() {
            return Err(Rejection::bad_request("the body is empty; send one JSON-RPC message"));
        }
        let (declared, caller) = (Declared::by(headers, core), origin.caller.clone());
        let outbox = Outbox::new(core.settings.limits.queued_bytes);
        let lease = self.session(headers, declared, &origin)?;
        let mut exchange = Exchange { outbox, own: None, lease, ticket: None };
        let session = match &exchange.lease {
            Some(lease) => lease.session(),
            None => exchange.own.insert(self.new_session(declared)),
        };
        ticket.attach(&session.peer, &exchange.outbox)?;
        exchange.ticket = Some(ticket);

        let posted =
            Posted { receiving: session.receiving_from(origin), headers, declared, taken: OnceLock::new() };
        let has_context = posted.has_context();
        let taken = if start == Some(b'[') && exchange.lease.is_some() {
            let origin = posted.receiving.origin;
            exchange.receive_batch(headers.clone(), declared, origin, body);
            None
        } else {
            let _hold = exchange.outbox.hold_until_idle();
            session.peer.receive(&body, &posted, &exchange.outbox).await;
            drop(body);
            posted.taken.into_inner()
        };

        let (mut lines, keep_alive) = (Vec::new(), self.settings.limits.keep_alive);
        let first = timeout(keep_alive, exchange.outbox.take(&mut lines)).await;
        let status = match (first, taken) {
            (Ok(false), None) if has_context => return Ok(answer::empty(StatusCode::ACCEPTED)),
            (Ok(false), None) => return Err(Rejection::bad_request(declared.why_no_session(core))),
            (Ok(false), Some(Taken::Refused)) => {
                return Err(Rejection::bad_request(
                    "the header `mcp-method` does not say what the body does",
                ));
            }
            // It was cancelled, or is slow. A stream can end without a reply, and can be kept alive.
            (Ok(false) | Err(_), _) => None,
            (Ok(true), _) => match Outline::of(&lines) {
                Outline::Result => Some(StatusCode::OK),
                Outline::Error { code } => Some(Taken::status(taken, code)),
                Outline::Call => None,
            },
        };
        let Some(status) = status else {
            return Ok(answer::events(HttpBody::of_request(exchange, &lines, keep_alive)));
        };
        let mut response = answer::json(status, exchange.finish(lines));
        if let Some(session) = exchange.own.take_if(|session| session.handshake.get().is_some()) {
            session.peer.outbox.close_beyond(core.settings.limits.queued_bytes.max(2 * BACKLOG_BYTES));
            let id = self.endpoint.sessions.open(session, caller, &self.settings.limits)?;
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }

    fn new_session(&self, declared: Declared) -> Session {
        let core = &self.endpoint.core;
        let limits = Limits { queued_bytes: BACKLOG_BYTES, ..core.settings.limits };
        let session = Session::sharing(core, limits, Arc::clone(&self.endpoint.recent));
        if let Declared::Stateless(revision) = declared {
            session.peer.set_revision(revision);
        }
        session
    }
}

impl Exchange {
    /// On a task of its own, because taking in a batch may wait for its output to be read.
    fn receive_batch(&self, headers: HeaderMap, declared: Declared, origin: Origin, body: Vec<u8>) {
        let Some(lease) = self.lease.clone() else { return };
        let outbox = self.outbox.hold_until_idle();
        tokio::spawn(async move {
            let (session, taken) = (lease.session(), OnceLock::new());
            let posted =
                Posted { receiving: session.receiving_from(origin), headers: &headers, declared, taken };
            session.peer.receive(&body, &posted, &outbox).await;
        });
    }

    /// The body for a reply that is the first of `lines`.
    fn finish(&mut self, mut lines: Vec<u8>) -> Bytes {
        lines.truncate(memchr::memchr(b'\n', &lines).unwrap_or(lines.len()));
        let mut ticket = self.ticket.take();
        match ticket.take_if(|ticket| ticket.set_unread(lines.len())) {
            Some(ticket) => Bytes::from_owner(Held { reply: lines, _ticket: ticket }),
            None => lines.into(),
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let Some(mut ticket) = self.ticket.take().filter(|_| !self.outbox.is_closed()) else { return };
        let (outbox, lease) = (self.outbox.clone(), self.lease.take());
        ticket.set_unread(0);
        // What still runs must not wait for a reader, and must count against the limits until it ends.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                let _kept = (ticket, lease);
                while outbox.take(&mut Vec::new()).await {}
            });
        }
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.reply
    }
}
