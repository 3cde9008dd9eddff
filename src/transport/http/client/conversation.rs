//! All that belongs to one handshake: the session id, the messages that get no answer, and the
//! stream on which the server speaks first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::Response;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Fault;
use super::driver::Shared;
use super::events::Events;
use super::outgoing::Outgoing;
use crate::Error;
use crate::connection::Outbox;
use crate::revision::Revision;
use crate::transport::http::headers::{self, EVENT_STREAM, has_media_type};

/// Replies to the server that are on their way at once.
const MAX_REPLIES: usize = 32;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Conversation {
    pub shared: Arc<Shared>,
    /// The id of the request that began it.
    pub first_id: u64,
    /// Whether that was `initialize`.
    pub has_handshake: bool,
    /// Set when the handshake is finished.
    pub revision: OnceLock<Revision>,
    pub session_id: OnceLock<HeaderValue>,
    /// Notifications and replies. A reply to an old session's request can never reach a new one.
    pub one_way: Outbox,
    /// Whether the server is known to have dropped it.
    pub is_expired: AtomicBool,
    /// Whether another has taken its place.
    pub is_replaced: AtomicBool,
}

impl Conversation {
    pub(super) fn new(shared: &Arc<Shared>, first_id: u64, has_handshake: bool) -> Arc<Self> {
        Arc::new(Conversation {
            one_way: Outbox::new(shared.peer.limits.queued_bytes),
            shared: Arc::clone(shared),
            first_id,
            has_handshake,
            revision: OnceLock::new(),
            session_id: OnceLock::new(),
            is_expired: AtomicBool::new(false),
            is_replaced: AtomicBool::new(false),
        })
    }

    pub(super) fn headers(&self, method: &Method) -> HeaderMap {
        let mut headers = self.shared.endpoint.headers(method);
        if let Some(revision) = self.revision.get() {
            headers.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        if let Some(id) = self.session_id.get() {
            headers.insert(headers::SESSION_ID, id.clone());
        }
        headers
    }

    pub(super) async fn receive(&self, message: &[u8]) {
        self.shared.peer.receive(message, &self.shared.owner, &self.one_way).await;
    }

    /// The server no longer accepts what was negotiated.
    pub(super) fn lapse(&self) {
        if self.session_id.get().is_some() {
            self.is_expired.store(true, Ordering::Release);
        }
        if !self.is_replaced.load(Ordering::Acquire) {
            self.shared.owner.lapsed();
        }
    }

    /// Sends a notification or a reply. Nobody waits for it, so a failure can only be logged.
    /// Returns whether the server answered at all.
    pub(super) async fn tell(&self, message: Vec<u8>) -> bool {
        let Shared { endpoint, owner, peer } = &*self.shared;
        let mut headers = self.headers(&Method::POST);
        if let Some(revision) = peer.revision().filter(|_| !self.has_handshake) {
            headers.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
            let _ = Outgoing::of(&message).mirror(&**owner, &mut headers);
        }
        let fault = match timeout(owner.timeout(), endpoint.send(Method::POST, headers, Some(message))).await
        {
            Ok(Ok(response)) if response.status().is_success() => return true,
            Ok(Ok(response)) => Fault::Status(response.status(), None),
            Ok(Err(fault)) => fault,
            Err(_) => Fault::Cut("it took too long".to_owned()),
        };
        let was_answered = !matches!(fault, Fault::Unreachable { .. } | Fault::Cut(_));
        tracing::warn!(error = %Error::from(fault), "a notification or a reply was not delivered");
        was_answered
    }

    /// Sends [`one_way`](Self::one_way) until it is closed, and then ends the session.
    pub(super) async fn run(self: Arc<Self>) {
        let (mut batch, mut replies) = (Vec::new(), JoinSet::new());
        while self.one_way.take(&mut batch).await {
            for line in lines(&batch) {
                let (this, message) = (Arc::clone(&self), line.to_vec());
                if self.is_expired.load(Ordering::Acquire) {
                    break;
                } else if Outgoing::of(line).is_notification() {
                    this.tell(message).await;
                } else {
                    if replies.len() >= MAX_REPLIES {
                        replies.join_next().await;
                    }
                    replies.spawn(async move { this.tell(message).await });
                }
            }
        }
        while replies.join_next().await.is_some() {}
        if self.session_id.get().is_some() && !self.is_expired.load(Ordering::Acquire) {
            let Shared { endpoint, peer, .. } = &*self.shared;
            let farewell = endpoint.send(Method::DELETE, self.headers(&Method::DELETE), None);
            // The server may decline, and then lets the session expire.
            let _ = timeout(peer.limits.shutdown_grace, farewell).await;
        }
    }

    /// Asks for a stream: the server's own, or the rest of the one that had the event `last_id`.
    pub(super) async fn get(&self, last_id: Option<HeaderValue>) -> Result<Response, Fault> {
        let mut headers = self.headers(&Method::GET);
        last_id.into_iter().for_each(|id| _ = headers.insert(headers::LAST_EVENT_ID, id));
        let response = self.shared.endpoint.send(Method::GET, headers, None).await?;
        match response.status().is_success() && has_media_type(response.headers(), EVENT_STREAM) {
            true => Ok(response),
            false => Err(Fault::Status(response.status(), None)),
        }
    }

    /// Reads the server's own stream for as long as it offers one. `tried` is dropped when the first
    /// attempt has been answered.
    pub(super) async fn listen(self: Arc<Self>, tried: oneshot::Sender<()>) {
        let (owner, mut pause) = (&self.shared.owner, Duration::from_millis(250));
        let mut attempt = self.get(None).await;
        drop(tried);
        let mut events = loop {
            match attempt {
                Ok(response) => break Events::new(response, self.shared.peer.limits.message_bytes),
                Err(fault) if may_pass(&fault) => back_off(&mut pause).await,
                // Servers that have no such stream say so with all manner of statuses, even 404.
                Err(_) => return,
            }
            attempt = self.get(None).await.inspect(|_| owner.interrupted(false));
        };
        loop {
            loop {
                match events.next_message().await {
                    Ok(Some(message)) => self.receive(message.as_bytes()).await,
                    Ok(None) | Err(Error::Http(_)) => break,
                    Err(error) => {
                        tracing::warn!(%error, "skipped a message of the server's");
                        owner.interrupted(false);
                    }
                }
            }
            sleep(events.retry).await;
            if !self.reconnect(&mut events).await {
                return;
            }
        }
    }

    async fn reconnect(&self, events: &mut Events) -> bool {
        let (owner, mut pause) = (&self.shared.owner, events.retry);
        loop {
            let last_id = events.last_id();
            match self.get(last_id.clone()).await {
                Ok(response) => {
                    events.resume(response);
                    if last_id.is_none() {
                        owner.interrupted(false);
                    }
                    return true;
                }
                Err(fault) if may_pass(&fault) => back_off(&mut pause).await,
                // It may be only the event that the server has forgotten.
                Err(Fault::Status(..)) if last_id.is_some() => events.forget_last_id(),
                Err(Fault::Status(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _)) => {
                    self.lapse();
                    return false;
                }
                Err(_) => {
                    owner.interrupted(true);
                    return false;
                }
            }
        }
    }
}

/// Whether the same `GET` may succeed later. With 409 the server has yet to notice that the last one ended.
pub(super) fn may_pass(fault: &Fault) -> bool {
    match fault {
        Fault::Status(status, _) => matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=504),
        fault => matches!(fault, Fault::Unreachable { .. } | Fault::Cut(_)),
    }
}

async fn back_off(pause: &mut Duration) {
    sleep(*pause).await;
    *pause = (*pause * 2).min(LONGEST_PAUSE).max(*pause);
}

/// The messages of a batch from an [`Outbox`].
pub(super) fn lines(batch: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', batch).map(move |end| &batch[std::mem::replace(&mut start, end + 1)..end])
}
