//! What a handler knows of its request, and what it may do with the client.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::arguments::object_schema;
use super::bounds::Form;
use super::{Elicited, SamplingRequest, elicitation, sampling};
use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::caps::bounds::{
    AllowsPing, AllowsUrlFollowUp, HasElicitationForm, HasElicitationUrl, HasRoots, HasSampling, ProvenIn,
};
use crate::connection::IncomingRequest;
use crate::extension::{self, Extension, ExtensionNotification};
use crate::negotiation::{HandlerPermit, Reason, Record, Refusal, Requirement, Unproven, capabilities};
use crate::protocol::method::Method;
use crate::protocol::{
    CreateMessageParams, CreateMessageResult, ElicitUrlParams, ListRootsResult, Object, Progress, RawJson,
    Root, from_peer,
};
use crate::revision::{DefaultRevisions, Era, HandshakeRevisions, Revision, Revisions, V2026_07_28, Within};
use crate::server::error::HandlerError;
use crate::server::input::{Input, InputError};
use crate::server::request::{Request, Sending};
use crate::sync::lock;
use crate::{ClientSide, Has, Provable, SubsetOf};

/// One request, from a client that is proven to have the capabilities `S` at a revision in `V`.
/// `T` is the server's state.
///
/// The type of a handler's context is its requirement. A handler that takes `Context<Sampling>` may
/// call [`sample`](Self::sample), and never runs for a client without `sampling`: in the handshake
/// era it is left out of that client's lists, and from 2026-07-28 a call gets error -32021.
///
/// ```
/// use mcp_typestate::caps::{Roots, Sampling};
/// use mcp_typestate::server::{Context, HandlerError, NoArguments};
///
/// // It needs `roots`, and uses `sampling` if the client has that too.
/// async fn describe(cx: Context<Roots>, _: NoArguments) -> Result<String, HandlerError> {
///     let summary = format!("{} folders", cx.roots("roots").or_rerun()?.len());
///     match cx.try_with::<Sampling>() {
///         Ok(cx) => Ok(cx.sample("verse", 100).user(format!("A verse on {summary}")).ask().or_rerun()?.text()),
///         Err(_) => Ok(summary),
///     }
/// }
/// ```
pub struct Context<S = (), T = (), V = DefaultRevisions> {
    request: Arc<Request>,
    shared: Arc<Shared<T>>,
    proof: Invariant<(S, V)>,
}

/// What is the same in all the contexts of one handler.
pub(crate) struct Shared<T> {
    state: Arc<T>,
    /// For the method of a service: the client's capabilities in its lock.
    declared: Option<BTreeSet<String>>,
}

/// Tells a handler that its request has been cancelled, or that its client has gone.
#[derive(Clone)]
pub struct Cancellation(Arc<IncomingRequest>);

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, T, V> Context<S, T, V> {
    /// Checks for more of the client's capabilities, and returns a context whose type has them too.
    ///
    /// # Errors
    ///
    /// If some are not advertised or not in the agreed revision. In the method of a contract's service, also if
    /// the lock file does not say that the client declares them.
    pub fn try_with<More: Provable<ClientSide, V>>(&self) -> Result<Context<(More, S), T, V>, Unproven> {
        self.prove(&Requirement::of::<More>())?;
        Ok(self.retyped())
    }

    /// Checks for the set `Needs`, and returns a context whose type has exactly that set. Use it where a set is generic.
    ///
    /// # Errors
    ///
    /// As [`try_with`](Self::try_with).
    pub fn try_as<Needs: Provable<ClientSide, V>>(&self) -> Result<Context<Needs, T, V>, Unproven> {
        self.try_with::<Needs>().map(|checked| checked.retyped())
    }

    /// Checks that the agreed revision is in `W`, and returns a context whose type says so.
    ///
    /// # Errors
    ///
    /// If it is not.
    pub fn try_revision<W: Revisions>(&self) -> Result<Context<S, T, W>, Unproven> {
        self.request.client.gate().effective().revision(RevisionRange::of::<W>())?;
        Ok(self.retyped())
    }

    /// A context whose type has the revisions `W`, which include all of `V`.
    pub fn widen<W: Revisions>(&self) -> Context<S, T, W> where V: Within<W> {
        self.retyped()
    }

    /// A context whose type has the era of the agreed revision, for a `match` with one arm for each.
    pub fn era(&self) -> Era<Context<S, T, HandshakeRevisions>, Context<S, T, V2026_07_28>> where V: Within<DefaultRevisions> {
        if self.revision().has_handshake() { Era::Handshake(self.retyped()) } else { Era::Stateless(self.retyped()) }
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

    /// Asks for the client's roots. See [`Input`] for `key`, and for how the answer arrives.
    pub fn roots(&self, key: &str) -> Input<Vec<Root>> where S: HasRoots {
        let answer = self.request.ask(key, Method::RootsList, Object::new().into(), [None, None]);
        answer.parse(|json| from_peer(json.as_str()).map(|result: ListRootsResult| result.roots))
    }

    /// Begins a request for the client's model, for an answer of at most `max_tokens`.
    pub fn sample(&self, key: &str, max_tokens: u32) -> SamplingRequest<S, V> where S: HasSampling {
        SamplingRequest::new(&self.request, key, max_tokens)
    }

    /// Asks the client's model with whole parameters, such as another server's. It is for proxies.
    ///
    /// The sub-flags that `params` use are checked at run time, and nothing is sent if the client lacks one.
    pub fn sample_raw(&self, key: &str, params: CreateMessageParams) -> Input<CreateMessageResult> where S: HasSampling {
        sampling::send(&self.request, key, params)
    }

    /// Asks the user to fill in a form that is made from `F`. Never ask for a secret this way.
    ///
    /// The fields of `F` may be strings, numbers, booleans, enums of unit variants, an `Option` of
    /// one of these, and from 2025-11-25 a `Vec` of such an enum. The answer is checked by reading it
    /// as an `F`; bounds in the schema are only passed on to the client.
    pub fn elicit<F: Form>(&self, key: &str, message: impl Into<String>) -> Input<Elicited<F>> where S: HasElicitationForm {
        elicitation::ask_form(&self.request, key, message.into(), object_schema::<F>()).parse(|answer| answer.parse(RawJson::parse_lenient))
    }

    /// As [`elicit`](Self::elicit), for a form whose schema is known only at run time.
    pub fn elicit_with_schema(&self, key: &str, message: impl Into<String>, schema: Object) -> Input<Elicited<Object>> where S: HasElicitationForm {
        elicitation::ask_form(&self.request, key, message.into(), schema).parse(|answer| answer.parse(RawJson::parse_lenient))
    }

    /// Asks the user to visit a page. Accepting means that they agreed to open it, not that they
    /// have finished there. Set an `elicitation_id` of your own if you will report that.
    pub fn elicit_url(&self, key: &str, mut page: ElicitUrlParams) -> Input<Elicited<()>> where S: HasElicitationUrl {
        page.elicitation_id.get_or_insert_with(|| lock(self.request.inputs()).elicitation_id(key));
        elicitation::ask_url(&self.request, key, page)
    }

    /// Sends an extension's notification, while the request is running. It fails if the
    /// notification does not serialize as a JSON object.
    pub fn notify<N: ExtensionNotification>(&self, notification: N) -> Sending<Result<(), HandlerError>> where N::Capability: ProvenIn<S> {
        self.request.notify_extension(N::METHOD.as_str(), Requirement::of::<N::Capability>(), extension::params(&notification))
    }

    /// Checks that the client still answers. 2026-07-28 has no `ping`.
    pub fn ping(&self) -> Sending<Result<(), InputError>> where V: AllowsPing {
        self.request.ping()
    }

    /// The error that tells the client to send its user to these pages first, and then to try again.
    /// Only 2025-11-25 has it; [`elicit_url`](Self::elicit_url) works in later revisions too.
    pub fn url_elicitation_required(&self, pages: Vec<ElicitUrlParams>) -> HandlerError where S: HasElicitationUrl, V: AllowsUrlFollowUp {
        elicitation::url_required(&self.request, pages)
    }

    /// Tells the client that its user has finished at the page of a URL elicitation. A clone of the
    /// context can do this after the request has ended. Only 2025-11-25 has it.
    pub fn elicitation_complete(&self, elicitation_id: &str) where S: HasElicitationUrl, V: AllowsUrlFollowUp {
        self.request.elicitation_complete(elicitation_id);
    }
}

impl<S, T, V> Context<S, T, V> {
    /// What was given to [`ServerBuilder::state`](crate::server::ServerBuilder::state).
    pub fn state(&self) -> &T {
        &self.shared.state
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
        self.request.transport.caller.as_deref()
    }

    /// The `X` that your middleware put into the extensions of the HTTP request, if it did.
    #[cfg(feature = "http-server")]
    pub fn http_extension<X: Send + Sync + 'static>(&self) -> Option<&X> {
        self.request.transport.http_extensions.as_ref()?.get()
    }

    /// The request's `_meta`.
    pub fn meta(&self) -> Object {
        self.request.meta()
    }

    /// Reports progress, if the client asked for that. A report that is not further than the last is dropped.
    /// In a task, the report's message also becomes the task's status message.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn progress(&self, report: Progress) -> Sending { // make one with `Progress::new(done)`
        self.request.progress(report)
    }

    /// Answers the call with a task, in which the rest of the handler runs. It is for a tool that was
    /// named in [`defer_task`](crate::server::ServerBuilder::defer_task), and does nothing if the task
    /// exists already or the call is an ordinary one.
    ///
    /// # Errors
    ///
    /// If the server is at a limit on tasks, or its store has failed.
    pub async fn start_task(&self) -> Result<(), HandlerError> {
        let Some(task) = self.request.task() else { return Ok(()) };
        Ok(task.start().await?)
    }

    /// The id of the task in which the handler runs, if it runs in one.
    pub fn task_id(&self) -> Option<&str> {
        self.request.task()?.id()
    }

    /// Awaits `effect` in the first run of the handler that gets here, and gives its value again in
    /// later runs without awaiting it.
    ///
    /// From 2026-07-28 the value travels, encrypted, in `requestState`. A client can start the
    /// request over, so this keeps *reruns* from repeating the effect, but cannot keep a client from it.
    ///
    /// # Errors
    ///
    /// If `effect` fails, or its value does not survive being written as JSON and read again.
    pub async fn once<R: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<R, HandlerError>>,
    ) -> Result<R, HandlerError> {
        let remembered = lock(self.request.inputs()).remembered(key);
        if let Some(json) = remembered {
            return Ok(json.parse()?);
        }
        let value = effect.await?;
        let json = RawJson::new(&value)?;
        lock(self.request.inputs()).remember(key, json);
        Ok(value)
    }

    /// Lets this handler deal with a cancellation itself.
    ///
    /// By default, a handler whose request is cancelled is dropped at its next `await`. After this
    /// call it runs on until it returns, and its result is discarded.
    pub fn cancellation(&self) -> Cancellation {
        self.request.incoming.outlive_cancellation();
        Cancellation(Arc::clone(&self.request.incoming))
    }

    /// The permit must be for `S` and `V`.
    pub(super) fn new(_: HandlerPermit, request: Arc<Request>, shared: Arc<Shared<T>>) -> Self {
        Context { request, shared, proof: PhantomData }
    }

    pub(crate) fn request(&self) -> &Arc<Request> {
        &self.request
    }

    pub(crate) fn with_shared(self, shared: &Arc<Shared<T>>) -> Self {
        Context { shared: Arc::clone(shared), ..self }
    }

    fn prove(&self, wanted: &[Requirement]) -> Result<(), Unproven> {
        Unproven::unless_empty(self.request.client.gate().effective().unmet(wanted))?;
        let Some(declared) = &self.shared.declared else { return Ok(()) };
        let undeclared = wanted.iter().filter(|wanted| !declared.contains(&*wanted.name)).map(|wanted| {
            Refusal::new(wanted.kind, &wanted.name, Reason::NotAllowed)
                .because("the service's lock does not declare it; add it with `mcp-typestate lock --client`")
        });
        Unproven::unless_empty(undeclared.collect())
    }

    /// The caller must have checked `R` and `W` against the client, or know that `S` and `V` imply them.
    fn retyped<R, W>(&self) -> Context<R, T, W> {
        Context { request: Arc::clone(&self.request), shared: Arc::clone(&self.shared), proof: PhantomData }
    }
}

impl<T> Shared<T> {
    pub(super) fn new(state: &Arc<T>) -> Arc<Self> {
        Arc::new(Shared { state: Arc::clone(state), declared: None })
    }
}

impl Shared<()> {
    /// For contexts from which [`Context::try_with`] proves nothing but `declared`.
    pub(crate) fn limited_to(declared: BTreeSet<String>) -> Arc<Self> {
        Arc::new(Shared { state: Arc::new(()), declared: Some(declared) })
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
