//! What a handler knows of its request, and what it may do with the client.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use super::request::Request;
use super::{HandlerError, InputError};
use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::caps::bounds::{AllowsPing, AllowsUrlFollowUp, HasElicitationUrl};
use crate::connection::{BoxFuture, Incoming};
use crate::extension::{self, Extension, ExtensionNotification};
use crate::negotiation::{Record, Requirement, Unproven, capabilities};
use crate::protocol::{ElicitUrlParams, Object, Progress};
use crate::revision::{DefaultRevisions, Revision, Revisions};
use crate::{ClientSide, Has, Provable, SubsetOf};

/// One request, from a client that is proven to have the capabilities `S` at a revision in `V`.
/// `T` is the server's state.
///
/// The type of a handler's context is its requirement. A handler that takes `Context<Sampling>` may
/// call [`sample`](Self::sample), and never runs for a client without `sampling`: in the handshake
/// era it is left out of that client's lists, and from 2026-07-28 a call gets error -32021.
pub struct Context<S = (), T = (), V = DefaultRevisions> {
    request: Arc<Request>,
    state: Arc<T>,
    proof: Invariant<(S, V)>,
}

/// Tells a handler that its request has been cancelled, or that its client has gone.
#[derive(Clone)]
pub struct Cancellation(Arc<Incoming>);

/// A message on its way to the client. It waits while the client is not reading.
#[must_use = "nothing is sent until this is awaited"]
pub struct Sending<T = ()>(pub(super) BoxFuture<T>);

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, T, V> Context<S, T, V> {
    /// Checks for more of the client's capabilities, and returns a context whose type has them too.
    ///
    /// # Errors
    ///
    /// If some are not advertised or not in the agreed revision.
    pub fn try_with<More: Provable<ClientSide, V>>(&self) -> Result<Context<(More, S), T, V>, Unproven> {
        Unproven::unless_empty(self.request.client.gate().unmet(Requirement::of::<More>()))?;
        Ok(self.retyped())
    }

    /// Checks that the agreed revision is in `W`, and returns a context whose type says so.
    ///
    /// # Errors
    ///
    /// If it is not.
    pub fn try_revision<W: Revisions>(&self) -> Result<Context<S, T, W>, Unproven> {
        self.request.client.gate().revision(RevisionRange::of::<W>())?;
        Ok(self.retyped())
    }

    /// A context whose type has fewer capabilities.
    pub fn forget<Fewer: SubsetOf<S>>(&self) -> Context<Fewer, T, V> {
        self.retyped()
    }

    /// The settings that the client advertised with an extension.
    ///
    /// # Errors
    ///
    /// If they do not have the extension's type.
    pub fn settings<X: Extension>(&self) -> Result<X::Settings, serde_json::Error> where S: Has<X> {
        capabilities::settings(&self.record().client.capabilities, X::NAME)
    }

    /// Sends an extension's notification, while the request is running. It fails if the
    /// notification does not serialize as a JSON object.
    pub fn notify<N: ExtensionNotification>(&self, notification: N) -> Sending<Result<(), HandlerError>> where S: Has<N::Capability> {
        self.request.notify_extension(N::METHOD.as_str(), Requirement::of::<N::Capability>(), extension::params(&notification))
    }

    /// Checks that the client still answers. 2026-07-28 has no `ping`.
    pub fn ping(&self) -> Sending<Result<(), InputError>> where V: AllowsPing {
        self.request.ping()
    }

    /// The error that tells the client to send its user to these pages first, and then to try again.
    /// Only 2025-11-25 has it; [`elicit_url`](Self::elicit_url) works in later revisions too.
    pub fn url_elicitation_required(&self, pages: Vec<ElicitUrlParams>) -> HandlerError where S: HasElicitationUrl, V: AllowsUrlFollowUp {
        self.request.url_elicitation_required(pages)
    }

    /// Tells the client that its user has finished at the page of a URL elicitation. A clone of the
    /// context can do this after the request has ended. Only 2025-11-25 has it.
    pub fn elicitation_complete(&self, elicitation_id: &str) where S: HasElicitationUrl, V: AllowsUrlFollowUp {
        self.request.elicitation_complete(elicitation_id);
    }
}

impl<S, T, V> Context<S, T, V> {
    /// What was given to [`ServerBuilder::state`](super::ServerBuilder::state).
    pub fn state(&self) -> &T {
        &self.state
    }

    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.request.client.revision
    }

    /// The negotiation with this client, which has its name and what it advertised.
    pub fn record(&self) -> &Record {
        &self.request.client.record
    }

    /// Who the transport authenticated the client as, if it did.
    pub fn caller(&self) -> Option<&str> {
        self.request.origin.caller.as_deref()
    }

    /// The `X` that your middleware put into the extensions of the HTTP request, if it did.
    #[cfg(feature = "http-server")]
    pub fn http_extension<X: Send + Sync + 'static>(&self) -> Option<&X> {
        self.request.origin.extensions.as_ref()?.get()
    }

    /// The request's `_meta`.
    pub fn meta(&self) -> Object {
        self.request.meta()
    }

    /// Reports progress, if the client asked for that. A report that is not further than the last is dropped.
    pub fn progress(&self, report: Progress) -> Sending {
        self.request.progress(report)
    }

    /// Lets this handler see a cancellation through.
    ///
    /// By default, a handler whose request is cancelled is dropped at its next `await`. After this
    /// call it runs on until it returns, and its result is discarded.
    pub fn cancellation(&self) -> Cancellation {
        self.request.incoming.outlive_cancellation();
        Cancellation(Arc::clone(&self.request.incoming))
    }

    /// The caller has checked `S` and `V` against the request's client.
    pub(super) fn new(request: Arc<Request>, state: Arc<T>) -> Self {
        Context { request, state, proof: PhantomData }
    }

    pub(super) fn request(&self) -> &Arc<Request> {
        &self.request
    }

    fn retyped<R, W>(&self) -> Context<R, T, W> {
        Context::new(Arc::clone(&self.request), Arc::clone(&self.state))
    }
}

impl Cancellation {
    /// Whether it has happened.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until it happens.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}

impl<T> Future for Sending<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<T> {
        self.0.as_mut().poll(cx)
    }
}

impl<S, T, V> Clone for Context<S, T, V> {
    fn clone(&self) -> Self {
        self.retyped()
    }
}

impl<S, T, V> fmt::Debug for Context<S, T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("revision", &self.revision()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancellation").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

impl<T> fmt::Debug for Sending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sending").finish_non_exhaustive()
    }
}
