//! The server's own standard input and output.

#[cfg(unix)]
mod unix;

use super::Stream;

impl Stream {
    /// This process's standard input and output, for a server that a host starts.
    ///
    /// Nothing else may use either: log to standard error, and do not let a child process inherit
    /// them. On Unix, pipes and sockets are read and written on the runtime's own threads, which
    /// saves a thread switch per message. Their flags are not changed.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O enabled.
    pub fn stdio() -> Self {
        #[cfg(unix)]
        let (reader, writer) = (unix::stdin(), unix::stdout());
        #[cfg(not(unix))]
        let (reader, writer) = (None, None);
        Stream {
            reader: reader.unwrap_or_else(|| Box::pin(tokio::io::stdin())),
            writer: writer.unwrap_or_else(|| Box::pin(tokio::io::stdout())),
        }
    }
}
