//! The future that a handler awaits to send a message.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::sync::BoxFuture;

/// A message on its way to the client. It waits while the client is not reading.
#[must_use = "nothing is sent until this is awaited"]
pub struct Sending<T = ()>(pub(super) BoxFuture<T>);

impl<T> Future for Sending<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.0.as_mut().poll(cx)
    }
}

impl<T> fmt::Debug for Sending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sending").finish_non_exhaustive()
    }
}
