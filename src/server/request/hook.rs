//! What the server's hook is given, and what it returns.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use super::Request;
use crate::protocol::is_tool_error;
use crate::protocol::method::Method;
use crate::server::error::{HandlerError, HandlerErrorKind};
use crate::sync::BoxFuture;

/// The application's hook, with its types erased.
pub(crate) type Hook = dyn Fn(&Arc<Request>, Invocation, Next) -> Result<Running, HandlerError> + Send + Sync;

/// A handler that has started. It resolves to the result, as JSON text.
pub(crate) type Running = BoxFuture<Result<String, HandlerError>>;

type Start = dyn FnOnce(&Arc<Request>) -> Result<Running, HandlerError> + Send + Sync;

/// Tells a [hook](crate::server::ServerBuilder::hook) which handler is about to run, and with what.
pub struct Invocation {
    pub(in crate::server) method: &'static str,
    pub(in crate::server) name: Option<String>,
    pub(in crate::server) arguments: Arc<str>,
}

/// The handler that a [hook](crate::server::ServerBuilder::hook) is around. It runs only if the hook runs it.
#[must_use = "the handler does not run until `run` is awaited"]
pub struct Next {
    pub(in crate::server) request: Arc<Request>,
    pub(in crate::server) start: Box<Start>,
}

/// How one run of a handler ended. A [hook](crate::server::ServerBuilder::hook) returns it to have it sent.
#[must_use = "return it from the hook, or the client does not get it"]
pub struct Outcome {
    request: Arc<Request>,
    result: Result<String, HandlerError>,
}

impl Invocation {
    /// The request's method, such as `tools/call`.
    pub fn method(&self) -> &str {
        self.method
    }

    /// The name of the tool or the prompt, the URI of the resource, or the URI template. It is spelled
    /// as the server has it, however the client spelled its URI. `None` for other requests.
    ///
    /// For [`read_resources`](crate::server::ServerBuilder::read_resources) it is the URI as it was sent.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What the handler will read, as a JSON object that has not been checked yet: the arguments of a
    /// tool or a prompt, the variables of a template, or the parameters of a completion or of an
    /// extension's request.
    pub fn arguments(&self) -> &str {
        if self.arguments.is_empty() { "{}" } else { &self.arguments }
    }
}

impl Next {
    /// Checks the arguments, runs the handler, and checks its result.
    pub async fn run(self) -> Outcome {
        let Next { request, start } = self;
        let result = match start(&request) {
            Ok(running) => running.await,
            Err(error) => Err(error),
        };
        Outcome { request, result }
    }
}

/// Awaiting it is the same as awaiting [`run`](Next::run).
impl IntoFuture for Next {
    type Output = Outcome;
    type IntoFuture = Pin<Box<dyn Future<Output = Outcome> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl Outcome {
    /// The handler's result as JSON text, or why it has none.
    ///
    /// # Errors
    ///
    /// If the arguments were wrong, or the handler failed or [needs input](Self::needs_input).
    pub fn result(&self) -> Result<&str, &HandlerError> {
        self.result.as_deref()
    }

    /// Whether it is an error, or a tool's result with `isError`. Needing input is not a failure.
    pub fn failed(&self) -> bool {
        match &self.result {
            Ok(json) => self.request.method == Some(Method::ToolsCall) && is_tool_error(json),
            Err(_) => !self.needs_input(),
        }
    }

    /// Whether the handler has asked the client for input. The hook runs again when the handler does.
    pub fn needs_input(&self) -> bool {
        matches!(self.result, Err(HandlerError(HandlerErrorKind::Rerun)))
    }

    /// Fails if this is another request's, whose result the gate has not permitted for this client.
    pub(in crate::server) fn into_result(self, request: &Arc<Request>) -> Result<String, HandlerError> {
        if !Arc::ptr_eq(&self.request, request) {
            return Err(HandlerError::msg("the hook returned the outcome of another request"));
        }
        self.result
    }
}

/// It leaves out the arguments, which may be secret.
impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("method", &self.method)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").field("failed", &self.failed()).finish_non_exhaustive()
    }
}
