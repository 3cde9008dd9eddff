//! All that belongs to one negotiation over HTTP: the session id, the messages that get no reply, and
//! the `GET` stream on which the server sends its own messages.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::body::Body;
use super::endpoint::Endpoint;
use super::events::Events;
use super::mirrors;
use crate::connection::{Kind, Messages, Outbox, Peer, Queued, Reader};
use crate::error::{Error, HttpFailure};
use crate::revision::Revision;
use crate::transport::http::headers;
use crate::transport::link::ClientEvents;

/// How many replies to the server's requests are being posted at once.
const MAX_REPLIES_IN_FLIGHT: usize = 32;
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// What every task of a connection needs.
pub(super) struct Context {
    pub endpoint: Endpoint,
    pub peer: Arc<Peer>,
    pub client: Box<dyn ClientEvents>,
}

/// The transport's state for one negotiation. A stateless one has no id and no stream.
pub(super) struct HttpSession {
    pub context: Arc<Context>,
    /// The id of the handshake request that began it.
    pub first_id: u64,
    /// Whether that was `server/discover`, and not `initialize`.
    pub is_stateless: bool,
    /// Set when `notifications/initialized` is sent.
    pub revision: OnceLock<Revision>,
    pub session_id: OnceLock<HeaderValue>,
    /// Notifications and replies. Each session has its own, so that a reply to an old session's request
    /// can never reach a new one.
    pub outbox: Outbox,
    /// Whether the server is known to have dropped it.
    pub is_expired: AtomicBool,
    /// Whether another has taken its place.
    pub is_replaced: AtomicBool,
}

impl Context {
    async fn post(&self, headers: HeaderMap, body: Vec<u8>) -> bool {
        let Context { endpoint, client, .. } = self;
        let failure = match timeout(client.timeout(), endpoint.send(Method::POST, headers, Some(body))).await
        {
            Ok(Ok(response)) if response.status().is_success() => return true,
            Ok(Ok(response)) => HttpFailure::Status(response.status(), None),
            Ok(Err(failure)) => failure,
            Err(_) => HttpFailure::Disconnected("it took too long".to_owned()),
        };
        let was_answered = !matches!(failure, HttpFailure::Unreachable { .. } | HttpFailure::Disconnected(_));
        tracing::warn!(error = %Error::from(failure), "a notification or a reply was not delivered");
        was_answered
    }
}

impl HttpSession {
    pub(super) fn new(context: &Arc<Context>, first_id: u64, is_stateless: bool) -> Arc<Self> {
        Arc::new(HttpSession {
            outbox: Outbox::new(context.peer.limits.queued_bytes),
            context: Arc::clone(context),
            first_id,
            is_stateless,
            revision: OnceLock::new(),
            session_id: OnceLock::new(),
            is_expired: AtomicBool::new(false),
            is_replaced: AtomicBool::new(false),
        })
    }

    pub(super) fn headers(&self, method: &Method) -> HeaderMap {
        let mut headers = self.context.endpoint.headers(method);
        if let Some(revision) = self.revision.get() {
            headers.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        if let Some(id) = self.session_id.get() {
            headers.insert(headers::SESSION_ID, id.clone());
        }
        headers
    }

    pub(super) async fn receive(&self, message: &[u8]) {
        Reader { peer: &self.context.peer, handler: &*self.context.client, outbox: &self.outbox }
            .receive(message)
            .await;
    }

    /// Notes that the server no longer accepts what was negotiated, and tells the client.
    pub(super) fn expire(&self) {
        if self.session_id.get().is_some() {
            self.is_expired.store(true, Ordering::Release);
        }
        if !self.is_replaced.load(Ordering::Acquire) {
            self.context.client.expired();
        }
    }

    /// Posts a notification or a reply. Nobody waits for it, so a failure can only be logged. The
    /// future gives whether the server answered at all.
    pub(super) fn post_one_way(self: &Arc<Self>, message: Queued<'_>) -> impl Future<Output = bool> + use<> {
        let mut headers = self.headers(&Method::POST);
        if let (Kind::Notification(header), true) = (message.kind(), self.is_stateless) {
            mirrors::add_method(header, &mut headers);
        }
        let (context, body) = (Arc::clone(&self.context), message.json().to_vec());
        async move { context.post(headers, body).await }
    }

    /// Posts the messages in [`outbox`](Self::outbox) until it is closed, and then ends the session.
    /// Notifications go one after another, to keep their order.
    pub(super) async fn run(self: Arc<Self>) {
        let (mut messages, mut replies) = (Messages::default(), JoinSet::new());
        while self.outbox.take(&mut messages).await {
            for message in messages.iter() {
                if self.is_expired.load(Ordering::Acquire) {
                    break;
                } else if matches!(message.kind(), Kind::Notification(_) | Kind::Cancellation { .. }) {
                    self.post_one_way(message).await;
                } else {
                    if replies.len() >= MAX_REPLIES_IN_FLIGHT {
                        replies.join_next().await;
                    }
                    replies.spawn(self.post_one_way(message));
                }
            }
        }
        while replies.join_next().await.is_some() {}
        if self.session_id.get().is_some() && !self.is_expired.load(Ordering::Acquire) {
            let Context { endpoint, peer, .. } = &*self.context;
            let delete = endpoint.send(Method::DELETE, self.headers(&Method::DELETE), None);
            // The server may decline, and then lets the session expire.
            let _ = timeout(peer.limits.shutdown_grace, delete).await;
        }
    }

    /// Asks for a stream: the server's own, or the rest of the one that had the event `last_id`.
    pub(super) async fn get(&self, last_id: Option<HeaderValue>) -> Result<Body, HttpFailure> {
        let mut headers = self.headers(&Method::GET);
        last_id.into_iter().for_each(|id| _ = headers.insert(headers::LAST_EVENT_ID, id));
        let response = self.context.endpoint.send(Method::GET, headers, None).await?;
        let (status, mut body) = (response.status(), Body::new(response));
        match status.is_success() && body.is_event_stream().await.unwrap_or(false) {
            true => Ok(body),
            false => Err(HttpFailure::Status(status, None)),
        }
    }

    /// Reads the server's own stream for as long as it offers one. `tried` is dropped when the first
    /// attempt has been answered.
    pub(super) async fn listen(self: Arc<Self>, tried: oneshot::Sender<()>) {
        let (client, mut pause) = (&self.context.client, Duration::from_millis(250));
        let mut attempt = self.get(None).await;
        drop(tried);
        let mut events = loop {
            match attempt {
                Ok(body) => break Events::new(body, self.context.peer.limits.message_bytes),
                Err(failure) if is_transient(&failure) => back_off(&mut pause).await,
                // Servers that have no such stream say so with many different statuses, even 404.
                Err(_) => return,
            }
            attempt = self.get(None).await.inspect(|_| client.missed_notifications(false));
        };
        loop {
            loop {
                match events.next_message().await {
                    Ok(Some(message)) => self.receive(&message).await,
                    Ok(None) | Err(Error::Http(_)) => break,
                    Err(error @ Error::InvalidReply(_)) => {
                        tracing::warn!(%error, "the server's stream cannot be decoded");
                        return client.missed_notifications(true);
                    }
                    Err(error) => {
                        tracing::warn!(%error, "skipped a message of the server's");
                        client.missed_notifications(false);
                    }
                }
            }
            sleep(events.retry()).await;
            if !self.reconnect(&mut events).await {
                return;
            }
        }
    }

    /// Opens the server's stream again. Returns `false` if the server no longer offers it.
    async fn reconnect(&self, events: &mut Events) -> bool {
        let (client, mut pause) = (&self.context.client, events.retry());
        loop {
            let last_id = events.last_id();
            match self.get(last_id.clone()).await {
                Ok(body) => {
                    events.resume(body);
                    if last_id.is_none() {
                        client.missed_notifications(false);
                    }
                    return true;
                }
                Err(failure) if is_transient(&failure) => back_off(&mut pause).await,
                // The server may have forgotten only that event and not the session, so we try without it.
                Err(HttpFailure::Status(..)) if last_id.is_some() => events.forget_last_id(),
                Err(HttpFailure::Status(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _)) => {
                    self.expire();
                    return false;
                }
                Err(_) => {
                    client.missed_notifications(true);
                    return false;
                }
            }
        }
    }
}

/// Whether the same `GET` may succeed later. With 409 the server has yet to notice that the last one ended.
pub(super) fn is_transient(failure: &HttpFailure) -> bool {
    match failure {
        HttpFailure::Status(status, _) => matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=504),
        failure => matches!(failure, HttpFailure::Unreachable { .. } | HttpFailure::Disconnected(_)),
    }
}

async fn back_off(pause: &mut Duration) {
    sleep(*pause).await;
    *pause = (*pause * 2).min(MAX_BACKOFF).max(*pause);
}
