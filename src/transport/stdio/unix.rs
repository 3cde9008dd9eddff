//! Asynchronous I/O on an inherited pipe or socket, without setting `O_NONBLOCK` on it.
//!
//! That flag belongs to the open file, which we share with our parent and often with our own
//! standard error. Setting it would make their writes fail when the buffer is full, and we could
//! not clear it again if we were killed. So we avoid blocking in one of three other ways:
//!
//! | Descriptor | Method |
//! |---|---|
//! | an anonymous pipe on Linux | open it again through `/proc`, which gives us flags of our own |
//! | a socket on Linux | pass `MSG_DONTWAIT` to each call |
//! | any other, or if `/proc` cannot be used | call `poll` before each read or write |

use std::fs::File;
use std::io::{self, ErrorKind::WouldBlock};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::unix::pipe;

use crate::transport::stream::{ReadHalf, WriteHalf};

/// The most that one read takes. It is what a pipe holds by default.
const READ_BYTES: usize = 64 << 10;

/// How much can be written without blocking once `poll` has reported room. This is `PIPE_BUF`,
/// which POSIX sets at 512 or more.
const WRITE_BYTES_AFTER_POLL: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// Returns `None` for a terminal or a file, which is left to tokio's blocking threads.
pub(super) fn stdin() -> Option<ReadHalf> {
    let stdin = io::stdin();
    if let Some(Ok(pipe)) = proc_path(stdin.as_fd()).map(|path| pipe::OpenOptions::new().open_receiver(path))
    {
        return Some(Box::pin(pipe));
    }
    let descriptor = SharedDescriptor::new(stdin.as_fd(), Interest::READABLE)?;
    Some(Box::pin(SharedReader { descriptor, buffer: vec![0; READ_BYTES] }))
}

/// Returns `None` for a terminal or a file, which is left to tokio's blocking threads.
pub(super) fn stdout() -> Option<WriteHalf> {
    let stdout = io::stdout();
    if let Some(Ok(pipe)) = proc_path(stdout.as_fd()).map(|path| pipe::OpenOptions::new().open_sender(path)) {
        return Some(Box::pin(pipe));
    }
    Some(Box::pin(SharedWriter(SharedDescriptor::new(stdout.as_fd(), Interest::WRITABLE)?)))
}

/// The path by which Linux can open an anonymous pipe again. A named pipe is left out: if its writer
/// has already gone when we open it, we are never told that the input has ended.
fn proc_path(descriptor: BorrowedFd<'_>) -> Option<PathBuf> {
    let path = PathBuf::from(format!("/proc/self/fd/{}", descriptor.as_raw_fd()));
    (cfg!(target_os = "linux") && path.read_link().ok()?.to_str()?.starts_with("pipe:")).then_some(path)
}

/// A pipe or a socket that may be in blocking mode. Its methods fail with `WouldBlock` instead of blocking.
struct SharedDescriptor {
    file: AsyncFd<File>,
    is_socket: bool,
}

impl SharedDescriptor {
    fn new(descriptor: BorrowedFd<'_>, interest: Interest) -> Option<Self> {
        let file = File::from(descriptor.try_clone_to_owned().ok()?);
        let kind = file.metadata().ok()?.file_type();
        if !kind.is_socket() && !kind.is_fifo() {
            return None;
        }
        // tokio deprecates this because the descriptor might be closed while it is registered. Ours
        // is owned by the `AsyncFd`, and is never replaced.
        #[allow(deprecated)]
        let file = AsyncFd::with_interest(file, interest).ok()?;
        Some(SharedDescriptor { file, is_socket: kind.is_socket() })
    }

    fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(target_os = "linux")]
        if self.is_socket {
            return Ok(rustix::net::recv(&self.file, buffer, rustix::net::RecvFlags::DONTWAIT)?.0);
        }
        self.check_ready(PollFlags::IN)?;
        Ok(rustix::io::retry_on_intr(|| rustix::io::read(&self.file, &mut *buffer))?)
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        // Other systems do not all honour `MSG_DONTWAIT`: macOS ignores it when sending.
        #[cfg(target_os = "linux")]
        if self.is_socket {
            use rustix::net::SendFlags;
            return Ok(rustix::net::send(&self.file, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?);
        }
        self.check_ready(PollFlags::OUT)?;
        let bytes = bytes.get(..WRITE_BYTES_AFTER_POLL).unwrap_or(bytes);
        Ok(rustix::io::retry_on_intr(|| rustix::io::write(&self.file, bytes))?)
    }

    /// tokio's own readiness can be out of date, and a call that relied on it could block the runtime.
    fn check_ready(&self, event: PollFlags) -> io::Result<()> {
        let (mut descriptors, no_wait) = ([PollFd::new(&self.file, event)], Timespec::default());
        match rustix::io::retry_on_intr(|| rustix::event::poll(&mut descriptors, Some(&no_wait)))? {
            0 => Err(WouldBlock.into()),
            _ => Ok(()),
        }
    }
}

struct SharedReader {
    descriptor: SharedDescriptor,
    /// Reading straight into the caller's buffer would mean zeroing it first, for every read.
    buffer: Vec<u8>,
}

impl AsyncRead for SharedReader {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let SharedReader { descriptor, buffer } = self.get_mut();
        let buffer = &mut buffer[..out.remaining().min(READ_BYTES)];
        loop {
            let mut readiness = ready!(descriptor.file.poll_read_ready(cx))?;
            let Ok(count) = readiness.try_io(|_| descriptor.try_read(buffer)) else { continue };
            let count = count?;
            // A short read of a socket has taken all that there was, so skip the call that would only say
            // so. A pipe may have more: in packet mode, each read gives only one write.
            if descriptor.is_socket && 0 < count && count < buffer.len() {
                readiness.clear_ready();
            }
            out.put_slice(&buffer[..count]);
            return Poll::Ready(Ok(()));
        }
    }
}

struct SharedWriter(SharedDescriptor);

impl AsyncWrite for SharedWriter {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            if let Ok(written) = ready!(self.0.file.poll_write_ready(cx))?.try_io(|_| self.0.try_write(bytes))
            {
                return Poll::Ready(written);
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Does not shut a socket down, because standard error may be on the same one.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
