//! A stream of server-sent events, which may span several responses.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderValue;
use tokio::time::timeout;

use super::body::Body;
use super::sse::{Decoder, Event};
use crate::error::Error;

/// How long to wait before reconnecting, unless the server says.
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
/// A `retry` of 0 must not make us spin.
const MIN_RETRY: Duration = Duration::from_millis(20);
/// How long we wait for the blank line that ends an event, before we look whether its message is whole.
/// Looking at once would cost a second pass over many long messages.
const WAIT_FOR_BLANK_LINE: Duration = Duration::from_millis(20);

pub(super) struct Events {
    body: Body,
    decoder: Decoder,
    /// What has arrived and not been decoded.
    unread: Bytes,
    /// How the response ended, once it has.
    end: Option<Result<(), Error>>,
    max_bytes: usize,
}

impl Events {
    pub(super) fn new(body: Body, max_bytes: usize) -> Self {
        Events { body, decoder: Decoder::new(max_bytes), unread: Bytes::new(), end: None, max_bytes }
    }

    /// Continues with another response. A partly received event is dropped, and the server sends it again.
    pub(super) fn resume(&mut self, body: Body) {
        self.decoder.restart();
        (self.body, self.unread, self.end) = (body, Bytes::new(), None);
    }

    /// How long the server wants us to wait before reconnecting.
    pub(super) fn retry(&self) -> Duration {
        self.decoder.retry_ms.map_or(DEFAULT_RETRY, |ms| Duration::from_millis(ms.into()).max(MIN_RETRY))
    }

    /// The value for `Last-Event-ID`, if the stream can be resumed.
    pub(super) fn last_id(&self) -> Option<HeaderValue> {
        HeaderValue::from_bytes(&self.decoder.last_id).ok().filter(|id| !id.is_empty())
    }

    pub(super) fn forget_last_id(&mut self) {
        self.decoder.last_id.clear();
    }

    /// `None` at the end of the response.
    pub(super) async fn next(&mut self) -> Result<Option<Event>, Error> {
        loop {
            if let Some(event) = self.decoder.next(&mut self.unread) {
                return Ok(Some(event));
            }
            if let Some(end) = &mut self.end {
                return std::mem::replace(end, Ok(())).map(|()| None);
            }
            let chunk = match self.decoder.may_be_complete() {
                true => timeout(WAIT_FOR_BLANK_LINE, self.body.chunk()).await.ok(),
                false => Some(self.body.chunk().await),
            };
            match chunk {
                Some(Ok(Some(chunk))) => {
                    self.unread = chunk;
                    continue;
                }
                // The cut may have taken the event's id, and then a resumed stream would repeat the event.
                Some(Err(error)) if self.last_id().is_some() => return Err(error),
                Some(end) => self.end = Some(end.map(drop)),
                None => {}
            }
            if let Some(event) = self.decoder.take_complete() {
                return Ok(Some(event));
            }
        }
    }

    /// The next JSON-RPC message. After an error for one that is too large, the stream goes on.
    pub(super) async fn next_message(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            match self.next().await? {
                Some(Event::Message(message)) => return Ok(Some(message)),
                Some(Event::TooLarge) => {
                    return Err(Error::LimitExceeded { limit: "message_bytes", most: self.max_bytes });
                }
                Some(Event::Endpoint) => {}
                None => return Ok(None),
            }
        }
    }
}
