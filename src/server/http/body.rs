//! The body of a response: one JSON message, or a stream of them as server-sent events.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use tokio::time::{Sleep, sleep};

use super::admission::Admission;
use super::post::Exchange;
use super::sessions::StreamReader;
use crate::connection::Messages;

const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// The body of a response from an [`HttpService`](super::HttpService).
pub struct HttpBody {
    /// What is sent first.
    ready: Bytes,
    rest: Option<Box<Events>>,
}

struct Events {
    source: Source,
    keep_alive: Duration,
    silence: Pin<Box<Sleep>>,
}

enum Source {
    Request(Exchange),
    Session { reader: StreamReader, admission: Admission },
}

impl HttpBody {
    pub(super) fn whole(ready: Bytes) -> Self {
        HttpBody { ready, rest: None }
    }

    /// The stream of a `POST`, from which `lines` have been taken already.
    pub(super) fn of_request(exchange: Exchange, lines: &[u8], keep_alive: Duration) -> Self {
        HttpBody::events(Source::Request(exchange), lines, keep_alive)
    }

    pub(super) fn of_session(reader: StreamReader, admission: Admission, keep_alive: Duration) -> Self {
        HttpBody::events(Source::Session { reader, admission }, &[], keep_alive)
    }

    fn events(mut source: Source, lines: &[u8], keep_alive: Duration) -> Self {
        source.set_unread(lines.len());
        // Some proxies hold the headers back until there is a body.
        let ready = if lines.is_empty() { COMMENT } else { as_events(lines) };
        let keep_alive = keep_alive.max(Duration::from_millis(1));
        HttpBody {
            ready,
            rest: Some(Box::new(Events { source, keep_alive, silence: Box::pin(sleep(keep_alive)) })),
        }
    }
}

impl Events {
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let mut messages = Messages::default();
        let taken = match &self.source {
            Source::Request(exchange) => exchange.outbox.poll_take(cx, &mut messages),
            Source::Session { reader, .. } => reader.poll_take(cx, &mut messages),
        };
        self.source.set_unread(messages.lines().len());
        if let Poll::Ready(is_open) = taken {
            return Poll::Ready(is_open.then(|| as_events(messages.lines())));
        }
        ready!(self.silence.as_mut().poll(cx));
        self.silence.set(sleep(self.keep_alive));
        Poll::Ready(Some(COMMENT))
    }
}

impl Source {
    /// Counts `bytes` in place of the previous frame. The connection polls for a new frame only when
    /// it has written most of that one.
    fn set_unread(&mut self, bytes: usize) {
        if let Source::Request(Exchange { admission: Some(admission), .. })
        | Source::Session { admission, .. } = self
        {
            admission.set_unread(bytes);
        }
    }
}

/// The events have no ids, since a stream cannot be resumed.
fn as_events(lines: &[u8]) -> Bytes {
    let (mut events, mut start) = (Vec::with_capacity(lines.len() + 32), 0);
    for end in memchr::memchr_iter(b'\n', lines) {
        events.extend_from_slice(b"event: message\ndata: ");
        events.extend_from_slice(&lines[start..=end]);
        events.push(b'\n');
        start = end + 1;
    }
    events.into()
}

impl Body for HttpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match &mut *self {
            HttpBody { ready, .. } if !ready.is_empty() => Some(std::mem::take(ready)),
            HttpBody { rest: Some(events), .. } => ready!(events.poll_next(cx)),
            HttpBody { rest: None, .. } => None,
        };
        if next.is_none() {
            self.rest = None;
        }
        Poll::Ready(next.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.ready.is_empty() && self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        if self.rest.is_some() { SizeHint::new() } else { SizeHint::with_exact(self.ready.len() as u64) }
    }
}

impl fmt::Debug for HttpBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpBody").field("is_stream", &self.rest.is_some()).finish_non_exhaustive()
    }
}
