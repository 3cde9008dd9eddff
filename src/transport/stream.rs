//! A two-way stream of bytes.

use std::fmt;
use std::pin::Pin;

use tokio::io::{AsyncRead, AsyncWrite};

pub(super) type ReadHalf = Pin<Box<dyn AsyncRead + Send>>;
pub(super) type WriteHalf = Pin<Box<dyn AsyncWrite + Send>>;

/// One end of a two-way stream of bytes, which carries one JSON message per line.
pub struct Stream {
    pub(super) reader: ReadHalf,
    pub(super) writer: WriteHalf,
}

/// The two ends of a connection in memory.
pub fn pair() -> (Stream, Stream) {
    const BUFFER_BYTES: usize = 256 << 10;
    let (first_in, second_out) = tokio::io::duplex(BUFFER_BYTES);
    let (second_in, first_out) = tokio::io::duplex(BUFFER_BYTES);
    (Stream::new(first_in, first_out), Stream::new(second_in, second_out))
}

impl Stream {
    /// Reads from `reader` and writes to `writer`. For a socket, pass the halves that its
    /// `into_split` or `tokio::io::split` gives.
    pub fn new(reader: impl AsyncRead + Send + 'static, writer: impl AsyncWrite + Send + 'static) -> Self {
        Stream { reader: Box::pin(reader), writer: Box::pin(writer) }
    }

    /// The two directions, for a test that plays or watches a peer.
    pub fn into_parts(self) -> (impl AsyncRead + Send + Unpin, impl AsyncWrite + Send + Unpin) {
        (self.reader, self.writer)
    }

    /// Serves a client until its input ends, and then lets running requests answer.
    #[cfg(feature = "server")]
    pub(crate) async fn serve(
        self,
        peer: &std::sync::Arc<crate::connection::Peer>,
        handler: &dyn crate::connection::MessageHandler,
    ) -> std::io::Result<()> {
        use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};

        use super::lines::{read_lines, write_lines};
        use super::pump::Pump;
        use crate::error::Closed;

        let mut writing = Pump::spawn(write_lines(self.writer, peer.outbox.clone()));
        let ended = tokio::select! {
            biased;
            written = &mut writing => written,
            read = read_lines(self.reader, peer, handler) => {
                peer.close_gracefully(Closed::new("the client closed the connection"));
                read.and(tokio::time::timeout(peer.limits.shutdown_grace, &mut writing).await.unwrap_or(Ok(())))
            }
        };
        // It is no error for the client to go away: that is how a session normally ends.
        ended.or_else(|error| match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset => Ok(()),
            _ => Err(error),
        })
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}
