//! The state between the two halves of connecting: a revision is agreed, and nothing is proven.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::api::Client;
use super::connect::{ConnectError, Connector};
use crate::capability::Invariant;
use crate::error::Error;
use crate::negotiation::{Record, Requirement};
use crate::revision::{DefaultRevisions, Revision, Revisions};
use crate::sync::BoxFuture;
use crate::text::debug_as_display;
use crate::{Provable, ServerSide};

/// A server has answered, and nothing has been proven of it yet.
///
/// Look at the [`record`](Self::record), and then [`narrow`](Self::narrow) it to a client. It cannot
/// send anything else, and none of the client's handlers runs for it. Dropping it ends the
/// connection.
#[must_use = "dropping this ends the connection"]
pub struct Negotiated<V = DefaultRevisions> {
    connector: Connector,
    revisions: Invariant<V>,
}

/// A step of connecting. Dropping it ends the connection.
#[must_use = "nothing happens until this is awaited"]
pub struct Connecting<T>(BoxFuture<T>);

/// A [`Negotiated`] server could not be narrowed. The connection is still there, to try a smaller set.
pub struct NarrowError<V = DefaultRevisions> {
    error: ConnectError,
    negotiated: Negotiated<V>,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<V: Revisions> Negotiated<V> {
    /// The second half of [`connect`](super::ClientBuilder::connect): proves `S`, sends
    /// `notifications/initialized`, and holds the server's lists against the policy.
    pub fn narrow<S: Provable<ServerSide, V>>(mut self) -> Connecting<Result<Client<S, V>, NarrowError<V>>> {
        Connecting::new(async {
            match self.connector.narrow(Requirement::of_server::<S>()).await {
                Ok(()) => Ok(Client::connected(&self.connector)),
                Err(error) => Err(NarrowError { error, negotiated: self }),
            }
        })
    }
}

impl<V> Negotiated<V> {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.connector.connection.session.state().revision
    }

    /// What both sides advertised, and which capabilities are effective. Tools are not listed yet.
    pub fn record(&self) -> Arc<Record> {
        self.connector.connection.session.record()
    }

    /// Ends the connection, and waits until a child process and all that it started are gone.
    pub async fn close(self) {
        self.connector.link.close(true).await;
    }

    pub(super) fn new(connector: Connector) -> Self {
        Negotiated { connector, revisions: PhantomData }
    }
}

impl<V> NarrowError<V> {
    /// Why the set could not be proven.
    pub fn error(&self) -> &ConnectError {
        &self.error
    }

    /// The connection, to narrow it again.
    pub fn into_negotiated(self) -> Negotiated<V> {
        self.negotiated
    }
}

impl<T> Connecting<T> {
    pub(super) fn new(step: impl Future<Output = T> + Send + 'static) -> Self {
        Connecting(Box::pin(step))
    }
}

impl<T> Future for Connecting<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.0.as_mut().poll(cx)
    }
}

impl<V> From<NarrowError<V>> for ConnectError {
    fn from(error: NarrowError<V>) -> Self {
        error.error
    }
}

impl<V> From<NarrowError<V>> for Error {
    fn from(error: NarrowError<V>) -> Self {
        error.error.into()
    }
}

impl<V> fmt::Display for NarrowError<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

debug_as_display!(NarrowError<V>);

impl<V> fmt::Debug for Negotiated<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Negotiated").field("revision", &self.revision()).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Connecting<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connecting").finish_non_exhaustive()
    }
}

impl<V> std::error::Error for NarrowError<V> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}
