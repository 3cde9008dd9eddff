//! The body of a response: one JSON message, or a stream of them as server-sent events.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

use super::watchdog::Watched;

/// The body of a response from an [`HttpService`](super::HttpService).
pub struct HttpBody(Content);

enum Content {
    /// Small enough to hand to the connection at once. It is empty once that has been done.
    Whole(Bytes),
    /// `remaining` is `None` for a stream.
    Watched { output: Watched, remaining: Option<usize> },
}

impl HttpBody {
    pub(super) fn whole(bytes: Bytes) -> Self {
        HttpBody(Content::Whole(bytes))
    }

    pub(super) fn watched(output: Watched, length: Option<usize>) -> Self {
        HttpBody(Content::Watched { output, remaining: length })
    }

    fn remaining(&self) -> Option<usize> {
        match &self.0 {
            Content::Whole(bytes) => Some(bytes.len()),
            Content::Watched { remaining, .. } => *remaining,
        }
    }
}

impl Body for HttpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let frame = match &mut self.0 {
            Content::Whole(bytes) => Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty()),
            Content::Watched { output, remaining } => {
                let frame = ready!(output.poll_frame(cx));
                *remaining = remaining.zip(frame.as_ref()).map(|(remaining, frame)| remaining - frame.len());
                if frame.is_none() || *remaining == Some(0) {
                    self.0 = Content::Whole(Bytes::new());
                }
                frame
            }
        };
        Poll::Ready(frame.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.remaining() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.remaining().map_or_else(SizeHint::new, |bytes| SizeHint::with_exact(bytes as u64))
    }
}

impl fmt::Debug for HttpBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpBody").field("is_stream", &self.remaining().is_none()).finish_non_exhaustive()
    }
}
