//! One request, from its `POST` to its answer.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use super::body::{Body, trim_start};
use super::events::Events;
use super::session::{HttpSession, is_transient};
use super::sse::{Decoder, Event};
use crate::connection::{Id, repair_message, text_within_limits};
use crate::error::{Error, HttpFailure, is_rejection};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::transport::http::headers::SESSION_ID;

/// How long we go on reading a stream after its reply. Its connection can be reused only if it ends.
const LINGER: Duration = Duration::from_millis(100);
/// How many attempts in a row to resume a stream may fail.
const MAX_RESUME_ATTEMPTS: u32 = 3;
const WAIT_FOR_ENDPOINT_EVENT: Duration = Duration::from_secs(2);

pub(super) struct Exchange {
    pub session: Arc<HttpSession>,
    pub id: u64,
    pub method: Option<Method>,
}

/// A JSON-RPC error. Other JSON that has an `error` is not taken for one.
#[derive(Deserialize)]
struct ErrorReply {
    #[serde(rename = "jsonrpc")]
    _version: serde::de::IgnoredAny,
    id: Option<Box<RawValue>>,
    error: RpcError,
}

impl Exchange {
    /// Returns the request's id. The reply, or an error, has then been given to its caller.
    pub(super) async fn run(self, headers: HeaderMap, body: Vec<u8>) -> u64 {
        let context = &self.session.context;
        // A call that was dropped while it was queued is not sent. Nobody ever waits for an unsubscribe.
        if self.method != Some(Method::Unsubscribe) && !self.is_waiting() {
            return self.id;
        }
        let posting = self.post(headers, body);
        // These requests are never cancelled, so they need a timeout of their own.
        let outcome = match self.method {
            Some(method) if self.is_handshake() || method == Method::Unsubscribe => {
                let after = context.client.timeout();
                let timed_out = |_| Err(Error::Timeout { method: method.name().to_owned(), after });
                timeout(after, posting).await.unwrap_or_else(timed_out)
            }
            _ => posting.await,
        };
        if let Err(error) = outcome {
            context.peer.calls.complete(self.id, Err(error));
        }
        self.id
    }

    fn is_waiting(&self) -> bool {
        self.session.context.peer.calls.is_waiting(self.id)
    }

    fn is_handshake(&self) -> bool {
        self.id == self.session.first_id
    }

    async fn post(&self, headers: HeaderMap, body: Vec<u8>) -> Result<(), Error> {
        let Exchange { session, .. } = self;
        let send = |(headers, body)| session.context.endpoint.send(http::Method::POST, headers, Some(body));
        // The probe is sent twice if its connection breaks. It has no effect, and one broken connection
        // must not make us choose the older era.
        let copy = (self.method == Some(Method::Discover)).then(|| (headers.clone(), body.clone()));
        let response = match (send((headers, body)).await, copy) {
            (Err(HttpFailure::Disconnected(_)), Some(copy)) => Box::pin(send(copy)).await,
            (outcome, _) => outcome,
        }?;
        let (status, max_bytes) = (response.status(), session.context.peer.limits.message_bytes);
        if !status.is_success() {
            let body = Box::pin(read_error_body(Body::new(response), max_bytes)).await.unwrap_or_default();
            return Err(Box::pin(self.explain(status, &body)).await);
        }
        if self.method == Some(Method::Initialize) {
            if let Some(mut id) = response.headers().get(SESSION_ID).filter(|id| !id.is_empty()).cloned() {
                id.set_sensitive(true);
                let _ = session.session_id.set(id);
            }
            session.context.client.initialized(session.session_id.get().is_some());
        }
        let mut body = Body::new(response);
        if body.is_event_stream().await? {
            return Box::pin(self.read_stream(body)).await;
        }
        self.deliver(&body.read_all(max_bytes).await?).await?;
        if !self.is_waiting() {
            return Ok(());
        }
        Err(Error::invalid_reply(format_args!(
            "it is HTTP {status}, without a JSON-RPC reply to the request; check that the URL is the server's MCP endpoint"
        )))
    }

    /// Passes on a message of this response. An error in it that names no request is about this one.
    async fn deliver(&self, message: &[u8]) -> Result<(), Error> {
        self.session.receive(message).await;
        match self.is_waiting().then(|| self.error_in(message)).flatten() {
            Some(ErrorReply { id: None, error, .. }) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn error_in(&self, message: &[u8]) -> Option<ErrorReply> {
        let limits = &self.session.context.peer.limits;
        let repaired;
        let json = match text_within_limits(message, limits, false) {
            Ok((json, _)) => json,
            Err(_) => {
                repaired = repair_message(message, limits).ok()?;
                &repaired
            }
        };
        let json = json.trim_start_matches('\u{feff}').trim_ascii();
        let only_item = json.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        serde_json::from_str(only_item.unwrap_or(json)).ok()
    }

    async fn read_stream(&self, body: Body) -> Result<(), Error> {
        let mut events = Events::new(body, self.session.context.peer.limits.message_bytes);
        while self.is_waiting() {
            match events.next_message().await {
                Ok(Some(message)) => self.deliver(&message).await?,
                Ok(None) => {
                    self.resume(&mut events, HttpFailure::Disconnected("the stream ended".to_owned()).into())
                        .await?
                }
                Err(disconnected @ Error::Http(_)) => self.resume(&mut events, disconnected).await?,
                Err(error) => return Err(error),
            }
        }
        let rest = async {
            while let Ok(Some(message)) = events.next_message().await {
                let _ = self.deliver(&message).await;
            }
        };
        let _ = timeout(LINGER, rest).await;
        Ok(())
    }

    /// Resumes a stream that ended before its reply. If that fails for any reason, the error is still
    /// `disconnected`, because the caller must learn that the request may have run.
    async fn resume(&self, events: &mut Events, disconnected: Error) -> Result<(), Error> {
        let Some(last_id) = events.last_id().filter(|_| !self.session.is_stateless) else {
            return Err(disconnected);
        };
        for _ in 0..MAX_RESUME_ATTEMPTS {
            sleep(events.retry()).await;
            if !self.is_waiting() {
                break;
            }
            match self.session.get(Some(last_id.clone())).await {
                Ok(body) => {
                    events.resume(body);
                    return Ok(());
                }
                Err(failure) if is_transient(&failure) => {}
                Err(_) => break,
            }
        }
        Err(disconnected)
    }

    /// The error for a response whose status is not a success.
    async fn explain(&self, status: StatusCode, body: &[u8]) -> Error {
        let (answer, is_ours) = match self.error_in(body) {
            Some(ErrorReply { id, error, .. }) => {
                (Some(error), id.and_then(|id| Id::parse(id.get())?.of_our_call()) == Some(self.id))
            }
            None => (None, false),
        };
        let code = answer.as_ref().map(|answer| answer.code);
        if self.is_handshake() {
            return match answer {
                Some(answer) if is_rejection(status) => answer.into(),
                None if self.is_deprecated_transport(status).await => HttpFailure::DeprecatedTransport.into(),
                answer => HttpFailure::Status(status, answer).into(),
            };
        }
        let has_session = self.session.session_id.get().is_some();
        let is_about_request = matches!(
            code,
            Some(RpcError::METHOD_NOT_FOUND | RpcError::INVALID_PARAMS | RpcError::RESOURCE_NOT_FOUND)
        );
        // `Some(true)` if the specification says that this answer means an expired negotiation, and
        // `Some(false)` if real servers merely use it that way.
        let is_surely_expired = match (status, code) {
            (StatusCode::BAD_REQUEST, Some(RpcError::UNSUPPORTED_VERSION)) => Some(true),
            (_, Some(RpcError::HEADER_MISMATCH | RpcError::MISSING_CLIENT_CAPABILITY)) => None,
            (StatusCode::NOT_FOUND, _) if has_session => (!(is_ours && is_about_request)).then_some(true),
            // Many servers report a session that they do not know with 400.
            (StatusCode::BAD_REQUEST, _) if has_session => {
                (!is_ours && mentions_session(body)).then_some(false)
            }
            // Without a session, this is how a server of another era or revision answers.
            (StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _) => {
                (!is_ours && !is_about_request).then_some(false)
            }
            _ => None,
        };
        // Each negotiation is followed by a `subscriptions/listen`. If its failure caused the next, they would loop.
        match is_surely_expired.filter(|_| self.method != Some(Method::Listen)) {
            // A read-only request does no harm if the guess is wrong and it is sent twice.
            Some(is_sure) if is_sure || self.method.is_some_and(Method::is_read_only) => {
                self.session.expire();
                return HttpFailure::Expired(Some(status), answer).into();
            }
            Some(_) => return HttpFailure::MaybeExpired(status, answer).into(),
            None => {}
        }
        match answer {
            Some(answer) if status == StatusCode::BAD_REQUEST && answer.code == RpcError::HEADER_MISMATCH => {
                HttpFailure::WrongHeaders(answer).into()
            }
            Some(answer) if is_ours || is_about_request => answer.into(),
            answer => HttpFailure::Status(status, answer).into(),
        }
    }

    /// A server with only the old HTTP+SSE transport refuses `initialize` at this URL, and answers a `GET` with an `endpoint` event.
    async fn is_deprecated_transport(&self, status: StatusCode) -> bool {
        let first_event = async {
            let body = self.session.get(None).await.ok()?;
            Events::new(body, self.session.context.peer.limits.message_bytes).next().await.ok()?
        };
        self.method == Some(Method::Initialize)
            && matches!(status.as_u16(), 400 | 404 | 405)
            && matches!(timeout(WAIT_FOR_ENDPOINT_EVENT, first_event).await, Ok(Some(Event::Endpoint)))
    }
}

/// The body of a response whose status is not a success. If it is an event stream, that is its first message.
async fn read_error_body(mut body: Body, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let (bytes, mut decoder) = (bytes::Bytes::from(body.read_all(max_bytes).await?), Decoder::new(max_bytes));
    let is_json = matches!(trim_start(&bytes), [b'{' | b'[', ..]);
    match (!is_json).then(|| decoder.next(&mut bytes.clone()).or_else(|| decoder.take_complete())).flatten() {
        Some(Event::Message(message)) => Ok(message),
        _ => Ok(bytes.into()),
    }
}

fn mentions_session(body: &[u8]) -> bool {
    body.windows(7).any(|word| word.eq_ignore_ascii_case(b"session"))
}
