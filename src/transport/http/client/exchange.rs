//! One request, from its `POST` to its answer.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use reqwest::Response;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use super::Fault;
use super::conversation::{Conversation, may_pass};
use super::endpoint::read_body;
use super::error::is_rejection;
use super::events::Events;
use crate::Error;
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::transport::http::headers::{EVENT_STREAM, SESSION_ID, has_media_type};

/// How long a stream may take to end after its answer. Only then can its connection be used again.
const LINGER: Duration = Duration::from_millis(100);
/// Attempts in a row to resume a stream that fail.
const MAX_FAILURES: u32 = 3;
const WAIT_FOR_ENDPOINT_EVENT: Duration = Duration::from_secs(2);

pub(super) struct Exchange {
    pub conversation: Arc<Conversation>,
    pub id: u64,
    pub method: Option<Method>,
}

/// A JSON-RPC error. Other JSON that has an `error` is not taken for one.
#[derive(Deserialize)]
struct Failure {
    #[serde(rename = "jsonrpc")]
    _version: serde::de::IgnoredAny,
    id: Option<Box<RawValue>>,
    error: RpcError,
}

impl Exchange {
    pub(super) async fn run(self, headers: HeaderMap, body: Vec<u8>) -> u64 {
        let shared = &self.conversation.shared;
        // A call that was given up while it was queued need not trouble the server.
        if self.method != Some(Method::Unsubscribe) && !self.is_waiting() {
            return self.id;
        }
        let posting = self.post(headers, body);
        // No cancellation ever comes for these.
        let outcome = match self.method {
            Some(method @ (Method::Initialize | Method::Discover | Method::Unsubscribe)) => {
                let after = shared.owner.timeout();
                let timed_out = |_| Err(Error::Timeout { method: method.name().to_owned(), after });
                timeout(after, posting).await.unwrap_or_else(timed_out)
            }
            _ => posting.await,
        };
        if let Err(error) = outcome {
            shared.peer.settle(self.id, Err(error));
        }
        self.id
    }

    fn is_waiting(&self) -> bool {
        self.conversation.shared.peer.is_waiting(self.id)
    }

    fn is_handshake(&self) -> bool {
        self.id == self.conversation.first_id
    }

    async fn post(&self, headers: HeaderMap, body: Vec<u8>) -> Result<(), Error> {
        let Exchange { conversation, .. } = self;
        let send =
            |(headers, body)| conversation.shared.endpoint.send(http::Method::POST, headers, Some(body));
        // The probe changes nothing, and a connection that happens to break must not decide the era.
        let spare = (self.method == Some(Method::Discover)).then(|| (headers.clone(), body.clone()));
        let response = match (send((headers, body)).await, spare) {
            (Err(Fault::Cut(_)), Some(spare)) => Box::pin(send(spare)).await,
            (outcome, _) => outcome,
        }?;
        let (status, most_bytes) = (response.status(), conversation.shared.peer.limits.message_bytes);
        if !status.is_success() {
            let body = read_body(response, most_bytes).await.unwrap_or_default();
            return Err(Box::pin(self.explain(status, &body)).await);
        }
        if self.method == Some(Method::Initialize) {
            if let Some(mut id) = response.headers().get(SESSION_ID).filter(|id| !id.is_empty()).cloned() {
                id.set_sensitive(true);
                let _ = conversation.session_id.set(id);
            }
            conversation.shared.owner.greeted(conversation.session_id.get().is_some());
        }
        if has_media_type(response.headers(), EVENT_STREAM) {
            return Box::pin(self.read_stream(response)).await;
        }
        self.take(&read_body(response, most_bytes).await?).await?;
        if !self.is_waiting() {
            return Ok(());
        }
        Err(Error::invalid_reply(format_args!(
            "it is HTTP {status}, without a JSON-RPC reply to the request; check that the URL is the server's MCP endpoint"
        )))
    }

    /// Passes on a message of this response. An error in it that names no request is about this one.
    async fn take(&self, message: &[u8]) -> Result<(), Error> {
        self.conversation.receive(message).await;
        match self.is_waiting().then(|| self.failure_in(message)).flatten() {
            Some(Failure { id: None, error, .. }) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn failure_in(&self, message: &[u8]) -> Option<Failure> {
        serde_json::from_str(self.conversation.shared.peer.text_within_limits(message).ok()?.0).ok()
    }

    async fn read_stream(&self, response: Response) -> Result<(), Error> {
        let mut events = Events::new(response, self.conversation.shared.peer.limits.message_bytes);
        while self.is_waiting() {
            match events.next_message().await {
                Ok(Some(message)) => self.take(message.as_bytes()).await?,
                Ok(None) => {
                    self.resume(&mut events, Fault::Cut("the stream ended".to_owned()).into()).await?
                }
                Err(cut @ Error::Http(_)) => self.resume(&mut events, cut).await?,
                Err(error) => return Err(error),
            }
        }
        let rest = async {
            while let Ok(Some(message)) = events.next_message().await {
                let _ = self.take(message.as_bytes()).await;
            }
        };
        let _ = timeout(LINGER, rest).await;
        Ok(())
    }

    /// Whatever stands in the way, the error is `cut`, because the request may have run.
    async fn resume(&self, events: &mut Events, cut: Error) -> Result<(), Error> {
        let Some(last_id) = events.last_id().filter(|_| self.conversation.has_handshake) else {
            return Err(cut);
        };
        for _ in 0..MAX_FAILURES {
            sleep(events.retry).await;
            if !self.is_waiting() {
                break;
            }
            match self.conversation.get(Some(last_id.clone())).await {
                Ok(response) => {
                    events.resume(response);
                    return Ok(());
                }
                Err(fault) if may_pass(&fault) => {}
                Err(_) => break,
            }
        }
        Err(cut)
    }

    /// What a status of failure means.
    async fn explain(&self, status: StatusCode, body: &[u8]) -> Error {
        let (answer, is_ours) = match self.failure_in(body) {
            Some(Failure { id, error, .. }) => {
                (Some(error), id.is_some_and(|id| id.get().trim_matches('"').parse() == Ok(self.id)))
            }
            None => (None, false),
        };
        let code = answer.as_ref().map(|answer| answer.code);
        if self.is_handshake() {
            return match answer {
                Some(answer) if is_rejection(status) => answer.into(),
                None if self.is_deprecated_transport(status).await => Fault::DeprecatedTransport.into(),
                answer => Fault::Status(status, answer).into(),
            };
        }
        let has_session = self.conversation.session_id.get().is_some();
        let is_about_request = matches!(
            code,
            Some(RpcError::METHOD_NOT_FOUND | RpcError::INVALID_PARAMS | RpcError::RESOURCE_NOT_FOUND)
        );
        let has_lapsed = match (status, code) {
            (StatusCode::BAD_REQUEST, Some(RpcError::UNSUPPORTED_VERSION)) => true,
            (_, Some(RpcError::HEADER_MISMATCH | RpcError::MISSING_CLIENT_CAPABILITY)) => false,
            (StatusCode::NOT_FOUND, _) if has_session => !(is_ours && is_about_request),
            // Many servers report a session that they do not know with 400.
            (StatusCode::BAD_REQUEST, _) if has_session => !is_ours && mentions_session(body),
            // Without a session, this is how a server of another era or revision answers.
            (StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _) => !is_ours && !is_about_request,
            _ => false,
        };
        // Each negotiation is followed by a `subscriptions/listen`, so that must not call for the next.
        if has_lapsed && self.method != Some(Method::Listen) {
            self.conversation.lapse();
            return Fault::Lapsed(Some(status), answer).into();
        }
        match answer {
            Some(answer) if status == StatusCode::BAD_REQUEST && answer.code == RpcError::HEADER_MISMATCH => {
                Fault::WrongHeaders(answer).into()
            }
            Some(answer) if is_ours || is_about_request => answer.into(),
            answer => Fault::Status(status, answer).into(),
        }
    }

    /// Such a server refuses `initialize` at this URL, and answers a `GET` with an `endpoint` event.
    async fn is_deprecated_transport(&self, status: StatusCode) -> bool {
        let first_event = async {
            let response = self.conversation.get(None).await.ok()?;
            Events::new(response, self.conversation.shared.peer.limits.message_bytes).next().await.ok()?
        };
        self.method == Some(Method::Initialize)
            && matches!(status.as_u16(), 400 | 404 | 405)
            && matches!(timeout(WAIT_FOR_ENDPOINT_EVENT, first_event).await, Ok(Some(event)) if event.event == "endpoint")
    }
}

fn mentions_session(body: &[u8]) -> bool {
    body.windows(7).any(|word| word.eq_ignore_ascii_case(b"session"))
}
