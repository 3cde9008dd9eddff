//! Cuts a large reply, or a stream of messages, into frames for the connection.

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Sleep, sleep};

use super::admission::Admission;
use super::post::Exchange;
use super::sessions::StreamReader;
use crate::connection::Messages;

/// The size of a frame. Frames are small copies because one that the connection has taken can no
/// longer be freed, and hyper takes up to 16 of them from a response that nobody reads.
const FRAME_BYTES: usize = 8 << 10;

const COMMENT: Bytes = Bytes::from_static(b":\n\n");
/// An event has no id, since a stream cannot be resumed.
const EVENT_START: &[u8] = b"event: message\ndata: ";

/// What is left to send of one response. Dropping it has the same effect as a disconnect.
pub(super) struct Output {
    messages: Messages,
    /// The part of the lines of `messages` that has not been sent.
    unsent: Range<usize>,
    format: Format,
}

enum Format {
    /// One reply. The admission makes a shutdown wait until it has been sent.
    Json {
        _admission: Option<Admission>,
    },
    Events(Box<Events>),
}

struct Events {
    source: Source,
    keep_alive: Duration,
    /// When the next comment is due. `None` until the first frame has been sent.
    next_comment: Option<Pin<Box<Sleep>>>,
}

/// Where a stream's messages come from.
pub(super) enum Source {
    Request(Box<Exchange>),
    Session { reader: StreamReader, _admission: Admission },
}

impl Output {
    /// Sends a reply, which is the first `length` bytes of `messages`.
    pub(super) fn json(messages: Messages, length: usize, admission: Option<Admission>) -> Self {
        Output { messages, unsent: 0..length, format: Format::Json { _admission: admission } }
    }

    /// Sends `first`, and then whatever `source` has.
    pub(super) fn events(source: Source, first: Messages, keep_alive: Duration) -> Self {
        let events =
            Events { source, keep_alive: keep_alive.max(Duration::from_millis(1)), next_comment: None };
        Output { unsent: 0..first.lines().len(), messages: first, format: Format::Events(Box::new(events)) }
    }

    /// How many bytes are left to send. `None` for a stream.
    pub(super) fn remaining_length(&self) -> Option<usize> {
        matches!(self.format, Format::Json { .. }).then_some(self.unsent.len())
    }

    /// How many bytes are kept in memory because the client has yet to read them.
    pub(super) fn unread_bytes(&self) -> usize {
        let queued = match &self.format {
            Format::Json { .. } => 0,
            Format::Events(events) => match &events.source {
                Source::Request(exchange) => exchange.outbox.queued_bytes(),
                Source::Session { reader, .. } => reader.queued_bytes(),
            },
        };
        self.messages.lines().len() + queued
    }

    pub(super) fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let Format::Events(events) = &mut self.format else {
            return Poll::Ready((!self.unsent.is_empty()).then(|| self.next_frame()));
        };
        let is_first_frame = events.next_comment.is_none();
        let next_comment = events.next_comment.get_or_insert_with(|| Box::pin(sleep(events.keep_alive)));
        if self.unsent.is_empty() {
            // Some proxies hold the headers back until there is a body.
            if is_first_frame {
                return Poll::Ready(Some(COMMENT));
            }
            let taken = match &events.source {
                Source::Request(exchange) => exchange.outbox.poll_take(cx, &mut self.messages),
                Source::Session { reader, .. } => reader.poll_take(cx, &mut self.messages),
            };
            match taken {
                Poll::Ready(true) => self.unsent = 0..self.messages.lines().len(),
                Poll::Ready(false) => return Poll::Ready(None),
                Poll::Pending => {
                    ready!(next_comment.as_mut().poll(cx));
                    next_comment.set(sleep(events.keep_alive));
                    return Poll::Ready(Some(COMMENT));
                }
            }
        }
        Poll::Ready(Some(self.next_frame()))
    }

    /// Copies the start of what is unsent, and frees the messages if that was all.
    fn next_frame(&mut self) -> Bytes {
        let (lines, start) = (self.messages.lines(), self.unsent.start);
        self.unsent.start = self.unsent.end.min(start + FRAME_BYTES);
        let piece = &lines[start..self.unsent.start];
        let frame = match self.format {
            Format::Json { .. } => piece.to_vec(),
            Format::Events(_) => as_events(piece, start == 0 || lines[start - 1] == b'\n'),
        };
        if self.unsent.is_empty() {
            self.messages = Messages::default();
        }
        frame.into()
    }
}

/// Makes each line an event. `piece` may begin and end in the middle of a line.
fn as_events(mut piece: &[u8], mut is_at_line_start: bool) -> Vec<u8> {
    let mut events = Vec::with_capacity(piece.len() + 2 * EVENT_START.len());
    while !piece.is_empty() {
        let line;
        (line, piece) =
            piece.split_at(memchr::memchr(b'\n', piece).map_or(piece.len(), |newline| newline + 1));
        if is_at_line_start {
            events.extend_from_slice(EVENT_START);
        }
        events.extend_from_slice(line);
        is_at_line_start = line.ends_with(b"\n");
        if is_at_line_start {
            events.push(b'\n');
        }
    }
    events
}
