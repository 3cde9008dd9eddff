//! From a builder to a client: negotiate, look, narrow.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::opening::{Opening, connect};
use super::{Client, ClientBuilder, LeftToContract, PolicyChosen};
use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::connection::{BoxFuture, Output};
use crate::negotiation::{Record, Refusal, Requirement};
use crate::revision::{DefaultRevisions, Revision, Revisions};
use crate::text::debug_as_display;
use crate::transport::Target;
use crate::{Contract, Error, Provable, ServerSide};

/// A server has answered, and nothing has been proven of it yet.
///
/// Look at the [`record`](Self::record), and then [`narrow`](Self::narrow) it to a client. It cannot
/// send anything else, and none of the client's handlers runs for it. Dropping it ends the
/// connection.
#[must_use = "dropping this ends the connection"]
pub struct Negotiated<V = DefaultRevisions> {
    opening: Opening,
    revisions: Invariant<V>,
}

/// A step of connecting. Dropping it ends the connection.
#[must_use = "nothing happens until this is awaited"]
pub struct Connecting<T>(BoxFuture<T>);

/// Why there is no client, with the record of how far the negotiation came.
pub struct ConnectError(Box<Failure>);

struct Failure {
    error: Error,
    record: Arc<Record>,
    output: Output,
}

/// A [`Negotiated`] server could not be narrowed. The connection is still there, to try a smaller set.
pub struct NarrowError<V = DefaultRevisions> {
    error: ConnectError,
    negotiated: Negotiated<V>,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<P, V: Revisions> ClientBuilder<P, V> {
    /// Connects, negotiates, and proves that the server has the capabilities `S`.
    ///
    /// If it fails, the error lists all that is missing, and a child process has been ended.
    pub fn connect<S: Provable<ServerSide, V>>(self, target: impl Into<Target>) -> Connecting<Result<Client<S, V>, ConnectError>> where P: PolicyChosen {
        let connecting = connect(self.config, self.policy.into(), RevisionRange::of::<V>(), Requirement::of::<S>(), target.into());
        Connecting(Box::pin(async { connecting.await.map(Client::new) }))
    }

    /// The first half of [`connect`](Self::connect): agrees a revision and learns what the server advertises.
    pub fn negotiate(self, target: impl Into<Target>) -> Connecting<Result<Negotiated<V>, ConnectError>> where P: PolicyChosen {
        let opening = Opening::new(self.config, self.policy.into(), RevisionRange::of::<V>(), Vec::new(), target.into());
        Connecting(Box::pin(async { Ok(Negotiated { opening: opening.await?, revisions: PhantomData }) }))
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<P, V> ClientBuilder<P, V> {
    /// Connects under a contract: with its revision and its policy, and with every capability and
    /// tool of its lock file verified against the live server.
    ///
    /// To ask for less, or to change the policy, use the parts:
    /// `.revision::<git::Revision>().policy(git::policy()).connect::<git::GitStatus>(..)`.
    pub fn connect_contract<C: Contract>(self, target: impl Into<Target>) -> Connecting<Result<Client<C, C::Revision>, ConnectError>> where (P, V): LeftToContract {
        self.revision::<C::Revision>().policy(C::policy()).connect::<C>(target)
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<V: Revisions> Negotiated<V> {
    /// The second half of [`connect`](ClientBuilder::connect): proves `S`, sends
    /// `notifications/initialized`, and holds the server's lists against the policy.
    pub fn narrow<S: Provable<ServerSide, V>>(mut self) -> Connecting<Result<Client<S, V>, NarrowError<V>>> {
        Connecting(Box::pin(async {
            match self.opening.narrow(Requirement::of::<S>()).await {
                Ok(handle) => Ok(Client::new(handle)),
                Err(error) => Err(NarrowError { error, negotiated: self }),
            }
        }))
    }
}

impl<V> Negotiated<V> {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.opening.handle.session.state().revision
    }

    /// What both sides advertised, and which capabilities are effective. Tools are not listed yet.
    pub fn record(&self) -> Arc<Record> {
        Arc::clone(&self.opening.handle.session.state().record)
    }

    /// Ends the connection, and waits until a child process and all that it started are gone.
    pub async fn close(self) {
        self.opening.handle.link.close(true).await;
    }
}

impl ConnectError {
    /// What went wrong: [`Error::Negotiation`] if the server lacks something, and another if it
    /// could not be reached or broke the protocol.
    pub fn error(&self) -> &Error {
        &self.0.error
    }

    /// What was required and is not effective. Empty if the negotiation broke off.
    pub fn missing(&self) -> &[Refusal] {
        &self.0.record.decision.missing
    }

    /// The negotiation, as far as it came.
    pub fn record(&self) -> &Record {
        &self.0.record
    }

    pub(super) fn new(error: Error, record: Arc<Record>, output: Output) -> Self {
        record.emit();
        ConnectError(Box::new(Failure { error, record, output }))
    }

    pub(super) fn server_was_responsive(&self) -> bool {
        !matches!(self.0.error, Error::Timeout { .. })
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

impl<T> Future for Connecting<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.0.as_mut().poll(cx)
    }
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        error.0.error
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

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.error, self.0.output)
    }
}

impl<V> fmt::Display for NarrowError<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

debug_as_display!(ConnectError, NarrowError<V>);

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

impl std::error::Error for ConnectError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.error.source()
    }
}

impl<V> std::error::Error for NarrowError<V> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}
