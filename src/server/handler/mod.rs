//! The application's handlers: their context, their arguments and results, and how one is run.

pub(super) mod arguments;
pub mod bounds;
mod context;
mod elicitation;
pub(super) mod hook;
mod output;
pub(super) mod portable;
mod quoted;
mod sampling;
mod schemas;
mod subschema;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use arguments::{NoArguments, schema_for};
pub(crate) use context::Shared;
pub use context::{Cancellation, Context};
pub use elicitation::Elicited;
pub(crate) use output::structured_result;
pub use output::{IntoPrompt, IntoResource, IntoToolResult, Structured};
pub use sampling::SamplingRequest;
pub(crate) use schemas::ToolSchemas;

use super::error::{HandlerError, HandlerErrorKind};
use super::request::{Era, InputRounds, Invocation, NegotiatedClient, Next, Reply, Request, Running};
use crate::capability::revision::RevisionRange;
use crate::negotiation::{HandlerPermit, Requirement};
use crate::protocol::method::Method;
use crate::protocol::{RawJson, RpcError};
use crate::revision::Revisions;
use crate::{CapabilitySet, Role};
use quoted::InputSchema;

/// Parses the arguments, which are JSON text, and starts the application's function.
type Start = dyn Fn(HandlerPermit, Arc<Request>, &str) -> Result<Running, HandlerError> + Send + Sync;

/// A handler with its types erased, so that the engine is compiled once.
pub(crate) struct Handler {
    /// The client's capabilities that it uses.
    needs: Vec<Requirement>,
    /// The revisions in which it runs.
    revisions: RevisionRange,
    /// Only a tool has one.
    input_schema: Option<InputSchema>,
    /// Only a tool has them, unless it is relayed.
    #[cfg(feature = "validation")]
    schemas: Option<Arc<ToolSchemas>>,
    subject: Subject,
    start: Box<Start>,
}

/// What a handler serves, where its requests do not say that.
pub(crate) enum Subject {
    AsRequested,
    /// The URI of a resource, or a URI template.
    Resource(String),
    /// The method of an extension's request.
    Extension(&'static str),
}

impl Handler {
    /// `parse` reads the arguments of `handler`, and `finish` serializes its result.
    ///
    /// The context's type and the check at run time both come from `S` and `W`, so they cannot disagree.
    pub(crate) fn new<S: CapabilitySet, T: Send + Sync + 'static, W: Revisions, A, R, F>(
        state: &Arc<T>,
        parse: impl Fn(&str) -> Result<A, HandlerError> + Send + Sync + 'static,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
        finish: impl Fn(R, &Request) -> Result<String, HandlerError> + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let shared = Shared::new(state);
        let start: Box<Start> = Box::new(move |permit, request, arguments| {
            let arguments = parse(arguments)?;
            let context = Context::new(permit, Arc::clone(&request), Arc::clone(&shared));
            let (work, finish) = (handler(context, arguments), finish.clone());
            Ok(Box::pin(async move {
                // Last of all, so that a call that is refused on its way here starts no task.
                if let Some(task) = request.task().filter(|task| !task.is_deferred) {
                    Box::pin(task.start()).await?;
                }
                finish(work.await?, &request)
            }))
        });
        Handler {
            needs: Requirement::of::<S>(),
            revisions: RevisionRange::of::<W>(),
            input_schema: None,
            #[cfg(feature = "validation")]
            schemas: None,
            subject: Subject::AsRequested,
            start,
        }
    }

    /// Gives a tool's handler the schema by which quoted arguments are recognized.
    pub(crate) fn with_input_schema(self, schema: RawJson) -> Self {
        Handler { input_schema: Some(InputSchema::new(schema)), ..self }
    }

    #[cfg(feature = "validation")]
    pub(crate) fn with_schemas(self, schemas: Arc<ToolSchemas>) -> Self {
        Handler { schemas: Some(schemas), ..self }
    }

    pub(crate) fn with_subject(self, subject: Subject) -> Self {
        Handler { subject, ..self }
    }

    /// Fails if this is a tool, and one of its schemas cannot be validated against.
    #[cfg(feature = "validation")]
    pub(crate) fn compile_schemas(&self) -> Result<(), String> {
        self.schemas.as_ref().map_or(Ok(()), |schemas| schemas.compile())
    }

    pub(crate) fn needs(&self) -> &[Requirement] {
        &self.needs
    }

    /// Logs it if this handler, which is that of `item`, can run for no client of a server that speaks `spoken`.
    pub(crate) fn warn_if_unreachable(&self, item: fmt::Arguments<'_>, spoken: RevisionRange) {
        if let Some(cause) = why_unreachable(self.revisions, &self.needs, spoken) {
            tracing::warn!("the handler of {item} can never run: {cause}");
        }
    }

    /// Whether the item that this handler serves appears in the lists of `client`.
    pub(crate) fn is_listed_for(&self, client: &NegotiatedClient) -> bool {
        !client.is_hidden_by(&client.gate().unmet_by_client(self.revisions, &self.needs))
    }

    /// Runs the handler, again after each round of input, and returns the reply to `request`.
    pub(crate) async fn respond(
        self: &Arc<Self>,
        request: &Arc<Request>,
        arguments: &str,
    ) -> Result<String, RpcError> {
        if let (Era::Stateless { .. }, true) = (&request.client.era, request.is_retry) {
            InputRounds(request).resume()?;
        }
        loop {
            match self.run_once(request, arguments).await {
                Ok(result) => return Ok(Reply(request).success(result)),
                Err(HandlerError(HandlerErrorKind::Rerun)) => InputRounds(request).end_round()?,
                Err(error) => return Reply(request).failure(error),
            }
            if let Some(task) = request.task().filter(|task| task.is_wanted()) {
                Box::pin(task.ask(request.inputs())).await?;
                continue;
            }
            match request.client.era {
                Era::Stateless { .. } => return InputRounds(request).input_required(),
                // Boxed, so that the many requests that ask for nothing have a small future.
                Era::Handshake { .. } => Box::pin(InputRounds(request).ask_client()).await?,
            }
        }
    }

    /// Every run of every request handler goes through here, and passes first the gate and then the hook.
    pub(crate) async fn run_once(
        self: &Arc<Self>,
        request: &Arc<Request>,
        arguments: &str,
    ) -> Result<String, HandlerError> {
        let permit = request.permit_handler(self.revisions, &self.needs)?;
        self.start_in_hook(permit, request, arguments)?.await
    }

    fn start_in_hook(
        self: &Arc<Self>,
        permit: HandlerPermit,
        request: &Arc<Request>,
        arguments: &str,
    ) -> Result<Running, HandlerError> {
        // Unquoted first, so that the hook judges what the handler will read.
        let settings = &request.config.settings;
        let arguments = match &self.input_schema {
            Some(schema) if settings.is_portable => schema.unquote(arguments, &settings.limits)?,
            _ => Cow::Borrowed(arguments),
        };
        let Some(hook) = &request.hook else { return self.start(permit, request, &arguments) };
        let (handler, arguments) = (Arc::clone(self), Arc::<str>::from(arguments));
        let invocation = self.invocation(request, Arc::clone(&arguments));
        let start = Box::new(move |request: &Arc<Request>| handler.start(permit, request, &arguments));
        hook(request, invocation, Next { request: Arc::clone(request), start })
    }

    fn invocation(&self, request: &Request, arguments: Arc<str>) -> Invocation {
        let method = request.method.map_or("", Method::name);
        let has_item = request.method.is_some_and(|method| method.item_key().is_some());
        let (method, name) = match &self.subject {
            Subject::AsRequested => (method, has_item.then(|| request.item().into_owned())),
            Subject::Resource(name) => (method, Some(name.clone())),
            Subject::Extension(method) => (*method, None),
        };
        Invocation { method, name, arguments }
    }

    fn start(
        &self,
        permit: HandlerPermit,
        request: &Arc<Request>,
        arguments: &str,
    ) -> Result<Running, HandlerError> {
        let settings = &request.config.settings;
        let explain = |error| match &self.input_schema {
            Some(schema) if !settings.is_portable => schema.explain(error, arguments, &settings.limits),
            _ => error,
        };
        #[cfg(feature = "validation")]
        if let (true, Some(schemas)) = (settings.validates_schemas, &self.schemas) {
            schemas.check_arguments(arguments).map_err(explain)?;
        }
        (self.start)(permit, Arc::clone(request), arguments).map_err(explain)
    }
}

/// Why a function whose `Context` has `needs` and `revisions` can run in none of `spoken`, if that is so.
pub(super) fn why_unreachable(
    revisions: RevisionRange,
    needs: &[Requirement],
    spoken: RevisionRange,
) -> Option<String> {
    match revisions.intersection(spoken) {
        Some(shared) => Requirement::conflict(needs, Role::Client, shared),
        None => Some(format!(
            "its `Context` is for {revisions}, and the server speaks {spoken}; give both a revision in common"
        )),
    }
}
