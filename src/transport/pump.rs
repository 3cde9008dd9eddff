//! A task that moves messages in one direction of a stream.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::task::JoinHandle;

use crate::sync::BoxFuture;

/// The task that reads a stream, or the one that writes it. Dropping this aborts the task.
///
/// Each direction has a task of its own, so that a message wakes only the code that handles it.
pub(super) struct Pump(JoinHandle<io::Result<()>>);

impl Pump {
    pub(super) fn spawn(work: impl Future<Output = io::Result<()>> + Send + 'static) -> Self {
        Pump(tokio::spawn(Box::pin(work) as BoxFuture<_>))
    }

    /// Aborts the task, and waits until it has dropped its half of the stream.
    #[cfg(feature = "client")]
    pub(super) async fn stop(mut self) {
        if !self.0.is_finished() {
            self.0.abort();
            let _ = (&mut self).await;
        }
    }
}

impl Future for Pump {
    type Output = io::Result<()>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|joined| joined.map_err(io::Error::other)?)
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        self.0.abort();
    }
}
