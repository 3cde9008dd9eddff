//! A request for the client's model.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::capability::Invariant;
use crate::caps::bounds::{AllowsUnadvertisedContext, HasSamplingContext, HasSamplingTools};
use crate::protocol::method::Method;
use crate::protocol::{
    Content, CreateMessageParams, CreateMessageResult, IncludeContext, ModelPreferences, Object, RawJson,
    SamplingContent, SamplingMessage, Shape, Speaker, Tool, ToolChoice, ToolChoiceMode, ToolResultContent,
    from_peer,
};
use crate::server::error::HandlerError;
use crate::server::input::{AwaitsInput, Input};
use crate::server::request::Request;

/// A request for the client's model, from a context that has `S`. [`ask`](Self::ask) ends it.
#[must_use = "end it with `ask`"]
pub struct SamplingRequest<S, V> {
    request: Arc<Request>,
    key: String,
    params: CreateMessageParams,
    proof: Invariant<(S, V)>,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> SamplingRequest<S, V> {
    /// Lets the model ask to use these tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self where S: HasSamplingTools {
        self.params.tools = Some(tools.into_iter().collect());
        self
    }

    /// Says whether the model must use a tool.
    pub fn tool_choice(mut self, mode: ToolChoiceMode) -> Self where S: HasSamplingTools {
        self.params.tool_choice = Some(ToolChoice::new().mode(mode));
        self
    }

    /// Adds an answer of the model's that asked for tools, and what each of them gave.
    pub fn tool_results(mut self, answer: CreateMessageResult, results: impl IntoIterator<Item = ToolResultContent>) -> Self where S: HasSamplingTools {
        let results: Vec<_> = results.into_iter().map(SamplingContent::ToolResult).collect();
        self.params.messages.extend([answer.into(), SamplingMessage::new(Speaker::User, results)]);
        self
    }

    /// Asks the client to add context of its own to the prompt.
    pub fn include_context(mut self, context: IncludeContext) -> Self where S: HasSamplingContext {
        self.params.include_context = Some(context);
        self
    }

    /// As [`include_context`](Self::include_context) before 2025-11-25, when there was no capability for it.
    pub fn include_context_unadvertised(mut self, context: IncludeContext) -> Self where V: AllowsUnadvertisedContext {
        self.params.include_context = Some(context);
        self
    }
}

impl<S, V> SamplingRequest<S, V> {
    /// Adds a message from the user.
    pub fn user(self, content: impl Into<Content>) -> Self {
        self.message(Speaker::User, content.into())
    }

    /// Adds an earlier message from the model.
    pub fn assistant(self, content: impl Into<Content>) -> Self {
        self.message(Speaker::Assistant, content.into())
    }

    /// Suggests a system prompt.
    pub fn system_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.params.system_prompt = Some(prompt.into());
        self
    }

    /// Suggests a temperature.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.params.temperature = Some(temperature).filter(|temperature| temperature.is_finite());
        self
    }

    /// Names texts at which the model should stop.
    pub fn stop_sequences(mut self, sequences: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.params.stop_sequences = Some(sequences.into_iter().map(Into::into).collect());
        self
    }

    /// Says what matters in the choice of a model.
    pub fn model_preferences(mut self, preferences: ModelPreferences) -> Self {
        self.params.model_preferences = Some(preferences);
        self
    }

    /// Passes settings to the model's provider.
    pub fn metadata(mut self, metadata: Object) -> Self {
        self.params.metadata = Some(metadata.into());
        self
    }

    /// Asks. See [`Input`] for how the answer arrives.
    pub fn ask(self) -> Input<CreateMessageResult> {
        send(&self.request, &self.key, self.params)
    }

    pub(super) fn new(request: &Arc<Request>, key: &str, max_tokens: u32) -> Self {
        let params = CreateMessageParams::new([], max_tokens);
        SamplingRequest { request: Arc::clone(request), key: key.to_owned(), params, proof: PhantomData }
    }

    fn message(mut self, speaker: Speaker, content: Content) -> Self {
        self.params.messages.push(SamplingMessage::new(speaker, SamplingContent::from(content)));
        self
    }
}

#[doc(hidden)]
impl<S: AwaitsInput, V> Future for SamplingRequest<S, V> {
    type Output = Result<CreateMessageResult, HandlerError>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        match S::NEVER {}
    }
}

impl<S, V> fmt::Debug for SamplingRequest<S, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SamplingRequest")
            .field("key", &self.key)
            .field("params", &self.params)
            .finish_non_exhaustive()
    }
}

/// The part of [`SamplingRequest::ask`] that is not generic, and so is compiled once.
pub(super) fn send(
    request: &Request,
    key: &str,
    mut params: CreateMessageParams,
) -> Input<CreateMessageResult> {
    if let Err(error) = params.check_tool_results() {
        return Input::unaskable(error);
    }
    let sub_flags = params.sub_flags(request.client.revision);
    params.shape(request.client.revision);
    request
        .ask(key, Method::CreateMessage, RawJson::of(&params), sub_flags)
        .parse(|json| from_peer(json.as_str()))
}
