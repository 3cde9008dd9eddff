//! A stream of server-sent events, which may span several responses.

use std::num::NonZeroUsize;
use std::time::Duration;

use http::HeaderValue;
use reqwest::Response;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use crate::error::{Error, HttpFailure};

/// How long to wait before reconnecting, unless the server says.
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
/// A `retry` of 0 must not make us spin.
const MIN_RETRY: Duration = Duration::from_millis(20);

pub(super) struct Events {
    response: Response,
    decoder: SseDecoder,
    /// What has arrived and not been decoded.
    unread: bytes::Bytes,
    max_bytes: usize,
    /// How long the server wants us to wait before reconnecting.
    pub retry: Duration,
}

impl Events {
    pub(super) fn new(response: Response, max_bytes: usize) -> Self {
        let decoder = SseDecoder::with_limit(NonZeroUsize::new(max_bytes).unwrap_or(NonZeroUsize::MIN));
        Events { response, decoder, unread: bytes::Bytes::new(), max_bytes, retry: DEFAULT_RETRY }
    }

    /// Continues with another response. A partly received event is dropped, and the server sends it again.
    pub(super) fn resume(&mut self, response: Response) {
        self.decoder.reconnect();
        self.unread.clear();
        self.response = response;
    }

    /// The value for `Last-Event-ID`, if the stream can be resumed.
    pub(super) fn last_id(&self) -> Option<HeaderValue> {
        self.decoder.last_event_id().filter(|id| !id.is_empty()).and_then(|id| id.parse().ok())
    }

    pub(super) fn forget_last_id(&mut self) {
        self.decoder.clear();
    }

    /// `None` at the end of the response. After an event that is too large, the stream goes on.
    pub(super) async fn next(&mut self) -> Result<Option<MessageEvent>, Error> {
        loop {
            match self.decoder.next(&mut self.unread) {
                Some(Ok(SseEvent::Message(event))) => return Ok(Some(event)),
                Some(Ok(SseEvent::Retry(ms))) => self.retry = Duration::from_millis(ms.into()).max(MIN_RETRY),
                Some(Err(_)) => {
                    return Err(Error::LimitExceeded { limit: "message_bytes", most: self.max_bytes });
                }
                None => match self.response.chunk().await.map_err(HttpFailure::disconnected)? {
                    Some(chunk) => self.unread = chunk,
                    None => return Ok(None),
                },
            }
        }
    }

    /// As [`next`](Self::next), for the events that carry JSON-RPC.
    pub(super) async fn next_message(&mut self) -> Result<Option<String>, Error> {
        loop {
            match self.next().await? {
                Some(event) if event.event != "message" || event.data.is_empty() => {}
                event => return Ok(event.map(|event| event.data)),
            }
        }
    }
}
