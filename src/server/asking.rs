//! The three things that a handler can ask of the client.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::arguments::object_schema;
use super::request::Request;
use super::{Context, HandlerError, Input, form};
use crate::capability::Invariant;
use crate::caps::bounds::{
    AllowsUnadvertisedContext, HasElicitationForm, HasElicitationUrl, HasRoots, HasSampling,
    HasSamplingContext, HasSamplingTools,
};
use crate::connection::lock;
use crate::protocol::method::Method;
use crate::protocol::{
    Content, CreateMessageParams, CreateMessageResult, ElicitAction, ElicitFormParams, ElicitParams,
    ElicitResult, ElicitUrlParams, IncludeContext, ListRootsResult, ModelPreferences, Object, RawJson, Root,
    SamplingContent, SamplingMessage, Shape, Speaker, Tool, ToolChoice, ToolChoiceMode, ToolResultContent,
    from_peer,
};

/// What the user did with a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Elicited<T> {
    /// They submitted the form, or agreed to open the page.
    Accepted(T),
    /// They said no.
    Declined,
    /// They dismissed it without choosing.
    Cancelled,
}

/// A request for the client's model, from a context that has `S`. [`ask`](Self::ask) ends it.
#[must_use = "end it with `ask`"]
pub struct SamplingRequest<S, V> {
    request: Arc<Request>,
    key: String,
    params: CreateMessageParams,
    proof: Invariant<(S, V)>,
}

// In each method, `key` names the question among those of one request.
#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, T, V> Context<S, T, V> {
    /// Asks for the client's roots. See [`Input`] for `key`, and for how the answer arrives.
    pub fn roots(&self, key: &str) -> Input<Vec<Root>> where S: HasRoots {
        let answer = self.request().ask(key, Method::RootsList, Object::new().into(), []);
        answer.read(|json| from_peer(json.as_str()).map(|result: ListRootsResult| result.roots))
    }

    /// Begins a request for the client's model, for an answer of at most `max_tokens`.
    pub fn sample(&self, key: &str, max_tokens: u32) -> SamplingRequest<S, V> where S: HasSampling {
        let params = CreateMessageParams::new([], max_tokens);
        SamplingRequest { request: Arc::clone(self.request()), key: key.to_owned(), params, proof: PhantomData }
    }

    /// Asks the user to fill in a form that is made from `F`. Never ask for a secret this way.
    ///
    /// The fields of `F` may be strings, numbers, booleans, enums of unit variants, an `Option` of
    /// one of these, and from 2025-11-25 a `Vec` of such an enum. The answer is checked by reading it
    /// as an `F`; bounds in the schema are only passed on to the client.
    pub fn elicit<F: DeserializeOwned + JsonSchema>(&self, key: &str, message: impl Into<String>) -> Input<Elicited<F>> where S: HasElicitationForm {
        self.request().elicit_form(key, message.into(), object_schema::<F>()).read(|answer| answer.read(|json| json.parse()))
    }

    /// As [`elicit`](Self::elicit), for a form whose schema is known only at run time.
    pub fn elicit_with_schema(&self, key: &str, message: impl Into<String>, schema: Object) -> Input<Elicited<Object>> where S: HasElicitationForm {
        self.request().elicit_form(key, message.into(), schema).read(|answer| answer.read(|json| json.parse()))
    }

    /// Asks the user to visit a page. Accepting means that they agreed to open it, not that they
    /// have finished there. Set an `elicitation_id` of your own if you will report that.
    pub fn elicit_url(&self, key: &str, mut page: ElicitUrlParams) -> Input<Elicited<()>> where S: HasElicitationUrl {
        page.elicitation_id.get_or_insert_with(|| self.request().page_id(key));
        self.request().elicit(key, ElicitParams::Url(page)).read(|answer| answer.read(|_| Ok(())))
    }
}

impl<S, T, V> Context<S, T, V> {
    /// Awaits `effect` in the first run of the handler that gets here, and gives its value again in
    /// later runs without awaiting it.
    ///
    /// From 2026-07-28 the value travels, encrypted, in `requestState`. A client can start the
    /// request over, so this keeps *reruns* from repeating the effect, and is no lock against clients.
    ///
    /// # Errors
    ///
    /// If `effect` fails, or its value does not survive being written as JSON and read again.
    pub async fn once<R: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<R, HandlerError>>,
    ) -> Result<R, HandlerError> {
        let remembered = lock(&self.request().inputs).remembered.get(key).cloned();
        if let Some(json) = remembered {
            return Ok(json.parse()?);
        }
        let value = effect.await?;
        let json = RawJson::new(&value)?;
        lock(&self.request().inputs).remembered.insert(key.to_owned(), json);
        Ok(value)
    }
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
        self.request.sample(&self.key, self.params)
    }

    fn message(mut self, speaker: Speaker, content: Content) -> Self {
        self.params.messages.push(SamplingMessage::new(speaker, SamplingContent::from(content)));
        self
    }
}

impl Request {
    fn sample(&self, key: &str, mut params: CreateMessageParams) -> Input<CreateMessageResult> {
        if let Err(fault) = params.check_tool_results() {
            return Input::unaskable(fault);
        }
        let needs = params.needs(self.client.revision);
        params.shape(self.client.revision);
        self.ask(key, Method::CreateMessage, RawJson::of(&params), needs)
            .read(|json| from_peer(json.as_str()))
    }

    fn elicit_form(&self, key: &str, message: String, schema: Object) -> Input<Elicited<RawJson>> {
        match form::schema(&schema, self.client.revision) {
            Ok(schema) => {
                self.elicit(key, ElicitParams::Form(ElicitFormParams::new(message, schema).mode("form")))
            }
            Err(fault) => Input::unaskable(fault),
        }
    }

    fn elicit(&self, key: &str, mut params: ElicitParams) -> Input<Elicited<RawJson>> {
        params.shape(self.client.revision);
        self.ask(key, Method::Elicit, RawJson::of(&params), [params.needs()]).read(|json| {
            let ElicitResult { action, content, .. } = from_peer(json.as_str())?;
            Ok(match action {
                ElicitAction::Accept => Elicited::Accepted(
                    content.filter(RawJson::is_object).unwrap_or_else(|| Object::new().into()),
                ),
                ElicitAction::Decline => Elicited::Declined,
                ElicitAction::Cancel => Elicited::Cancelled,
            })
        })
    }
}

impl<T> Elicited<T> {
    /// The answer, if the user gave one.
    pub fn accepted(self) -> Option<T> {
        if let Elicited::Accepted(answer) = self { Some(answer) } else { None }
    }

    fn read<U>(self, read: impl FnOnce(T) -> serde_json::Result<U>) -> serde_json::Result<Elicited<U>> {
        Ok(match self {
            Elicited::Accepted(answer) => Elicited::Accepted(read(answer)?),
            Elicited::Declined => Elicited::Declined,
            Elicited::Cancelled => Elicited::Cancelled,
        })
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
