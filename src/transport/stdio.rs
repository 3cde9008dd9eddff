//! The server's own standard input and output.

use super::Stream;

impl Stream {
    /// This process's standard input and output, for a server that a host starts.
    ///
    /// Nothing else may use either: log to standard error, and do not let a child process inherit
    /// them. On Unix, pipes and sockets are made non-blocking, which spares a thread hop per message.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O enabled.
    pub fn stdio() -> Self {
        #[cfg(unix)]
        let (reader, writer) = (unix::reader(), unix::writer());
        #[cfg(not(unix))]
        let (reader, writer) = (None, None);
        Stream {
            reader: reader.unwrap_or_else(|| Box::pin(tokio::io::stdin())),
            writer: writer.unwrap_or_else(|| Box::pin(tokio::io::stdout())),
        }
    }
}

/// Each gives `None` for a terminal or a file, which cannot be polled.
#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    use tokio::net::UnixStream;
    use tokio::net::unix::pipe;

    use crate::transport::stream::{ReadHalf, WriteHalf};

    pub(super) fn reader() -> Option<ReadHalf> {
        let file = duplicate(std::io::stdin())?;
        if file.metadata().ok()?.file_type().is_socket() {
            return Some(Box::pin(socket(file)?));
        }
        Some(Box::pin(pipe::Receiver::from_file(file).ok()?))
    }

    pub(super) fn writer() -> Option<WriteHalf> {
        let file = duplicate(std::io::stdout())?;
        let ours = file.metadata().ok()?;
        // After `2>&1` the log would turn non-blocking too, and `eprintln!` could panic.
        let log = duplicate(std::io::stderr()).and_then(|log| log.metadata().ok());
        if log.is_some_and(|log| (log.dev(), log.ino()) == (ours.dev(), ours.ino())) {
            return None;
        }
        if ours.file_type().is_socket() {
            return Some(Box::pin(socket(file)?));
        }
        Some(Box::pin(pipe::Sender::from_file(file).ok()?))
    }

    fn duplicate(stream: impl AsFd) -> Option<File> {
        stream.as_fd().try_clone_to_owned().ok().map(File::from)
    }

    /// Node starts its children on socket pairs.
    fn socket(file: File) -> Option<UnixStream> {
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true).ok()?;
        UnixStream::from_std(socket).ok()
    }
}
