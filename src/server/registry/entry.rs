//! One tool, prompt, resource or template: its definition, and the handler behind it.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::template::UriTemplate;
use crate::CapabilitySet;
use crate::policy::{Definition, Digest, Listable};
use crate::protocol::{
    Object, Prompt, RawJson, Resource, ResourceContents, ResourceTemplate, RpcError, Shape, TaskSupport, Tool,
};
use crate::revision::{Revision, Revisions};
use crate::server::error::HandlerError;
use crate::server::handler::{
    Context, Handler, IntoPrompt, IntoResource, IntoToolResult, Subject, ToolSchemas, arguments, portable,
};
use crate::server::request::{Request, encode, encode_tool_result};
use crate::text::Escaped;

pub(crate) struct Entry<D> {
    pub definition: D,
    pub handler: Arc<Handler>,
    /// Whether the definition was written elsewhere, and so must not be rewritten.
    is_foreign: bool,
    /// The definition as JSON text, cached for each revision.
    json: [OnceLock<String>; Revision::ALL.len()],
    /// The digest that a client computes of that text.
    digest: [OnceLock<Option<Digest>>; Revision::ALL.len()],
    /// The arguments of a tool that an HTTP client must repeat in headers.
    #[cfg(feature = "http-server")]
    pub mirrors: OnceLock<Result<Vec<crate::transport::http::headers::Mirror>, String>>,
}

/// A resource template, as it is listed and as it is matched.
pub(crate) struct TemplateDefinition {
    pub listed: ResourceTemplate,
    /// `None` if it is only listed.
    pub matcher: Option<UriTemplate>,
}

impl<D> Entry<D> {
    fn new(definition: D, handler: impl Into<Arc<Handler>>) -> Arc<Self> {
        Entry::with_origin(definition, handler.into(), false)
    }

    pub(super) fn foreign(definition: D, handler: impl Into<Arc<Handler>>) -> Arc<Self> {
        Entry::with_origin(definition, handler.into(), true)
    }

    fn with_origin(definition: D, handler: Arc<Handler>, is_foreign: bool) -> Arc<Self> {
        Arc::new(Entry {
            definition,
            handler,
            is_foreign,
            json: Default::default(),
            digest: Default::default(),
            #[cfg(feature = "http-server")]
            mirrors: OnceLock::new(),
        })
    }

    /// Lists this entry as `json` in `revision`, even if that has fields that the revision lacks.
    pub(super) fn listed_as(self: Arc<Self>, revision: Revision, json: &RawJson) -> Arc<Self> {
        self.json[revision as usize].get_or_init(|| json.to_string());
        self
    }

    /// This entry in a list for `revision`. `listed` picks the part of the definition that is sent.
    pub(crate) fn json<L: Clone + Shape + Serialize>(
        &self,
        revision: Revision,
        listed: impl FnOnce(&D) -> &L,
    ) -> &str {
        self.json[revision as usize].get_or_init(|| encode(listed(&self.definition).clone(), revision))
    }

    /// `None` for a definition that has no digest, which no client can have accepted.
    pub(super) fn digest(&self, revision: Revision) -> Option<Digest>
    where
        D: Listable + Shape,
    {
        let listed = || Definition::parse::<D>(self.json(revision, |definition| definition));
        *self.digest[revision as usize].get_or_init(|| listed().ok().map(|listed| listed.digest))
    }
}

impl Entry<Tool> {
    pub(crate) fn tool<S, T, W, A, R, F>(
        state: &Arc<T>,
        mut tool: Tool,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Result<Arc<Self>, String>
    where
        S: CapabilitySet,
        T: Send + Sync + 'static,
        W: Revisions,
        A: DeserializeOwned,
        R: IntoToolResult,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        check_tool(&tool)?;
        tool.output_schema = tool.output_schema.or_else(R::output_schema);
        let handler = Entry::tool_handler(state, &tool, handler);
        Ok(Entry::new(tool, handler))
    }

    pub(super) fn tool_handler<S, T, W, A, R, F>(
        state: &Arc<T>,
        tool: &Tool,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Handler
    where
        S: CapabilitySet,
        T: Send + Sync + 'static,
        W: Revisions,
        A: DeserializeOwned,
        R: IntoToolResult,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let schemas = Arc::new(ToolSchemas::new(tool));
        let with_output = tool.output_schema.is_some().then(|| Arc::clone(&schemas));
        let finish = move |output: R, request: &Request| match &with_output {
            Some(schemas) => schemas.encode(output.into_tool_result()?, request),
            None => Ok(encode_tool_result(output.into_tool_result()?, request.client.revision)),
        };
        let handler = Handler::new(state, |json| arguments::parse(json), handler, finish)
            .with_input_schema(tool.input_schema.clone());
        #[cfg(feature = "validation")]
        let handler = handler.with_schemas(schemas);
        handler
    }

    /// A definition that says nothing of tasks forbids them.
    pub(crate) fn task_support(&self) -> TaskSupport {
        let support = self.definition.execution.as_ref().and_then(|execution| execution.task_support);
        support.unwrap_or(TaskSupport::Forbidden)
    }

    /// This tool as a server lists it whose `portable` setting is known.
    pub(super) fn finished(self: &Arc<Self>, is_portable: bool) -> Arc<Self> {
        if self.is_foreign {
            return Arc::clone(self);
        }
        let tool = if is_portable { portable::tool(&self.definition) } else { self.definition.clone() };
        portable::warn_of_root_union(&tool);
        Entry::new(tool, Arc::clone(&self.handler))
    }
}

impl Entry<Prompt> {
    /// `schema` is that of `A`. It says which of the string values to read as numbers or booleans.
    pub(crate) fn prompt<S, T, W, A, R, F>(
        state: &Arc<T>,
        mut prompt: Prompt,
        schema: Object,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        S: CapabilitySet,
        T: Send + Sync + 'static,
        W: Revisions,
        A: DeserializeOwned,
        R: IntoPrompt,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        prompt.arguments.get_or_insert_with(|| arguments::prompt_arguments(&schema));
        let parse = move |json: &str| arguments::parse(&arguments::from_strings(json, &schema));
        let finish = |output: R, request: &Request| Ok(encode(output.into_prompt(), request.client.revision));
        Entry::new(prompt, Handler::new(state, parse, handler, finish))
    }
}

impl Entry<Resource> {
    pub(crate) fn resource<S, T, W, R, F>(
        state: &Arc<T>,
        resource: Resource,
        handler: impl Fn(Context<S, T, W>) -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        S: CapabilitySet,
        T: Send + Sync + 'static,
        W: Revisions,
        R: IntoResource + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let finish = resource_encoder(resource.mime_type.as_deref());
        let handler = Handler::new(state, |_| Ok(()), move |cx, ()| handler(cx), finish)
            .with_subject(Subject::Resource(resource.uri.clone()));
        Entry::new(resource, handler)
    }
}

impl Entry<TemplateDefinition> {
    /// `schema` is as for [`Entry::prompt`].
    pub(crate) fn template<S, T, W, A, R, F>(
        state: &Arc<T>,
        listed: ResourceTemplate,
        schema: Object,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Result<Arc<Self>, String>
    where
        S: CapabilitySet,
        T: Send + Sync + 'static,
        W: Revisions,
        A: DeserializeOwned,
        R: IntoResource + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let matcher = UriTemplate::parse(&listed.uri_template)
            .map_err(|error| format!("the URI template `{}` {error}", Escaped::new(&listed.uri_template)))?;
        let parse = move |json: &str| arguments::parse(&arguments::from_strings(json, &schema));
        let handler = Handler::new(state, parse, handler, resource_encoder(listed.mime_type.as_deref()))
            .with_subject(Subject::Resource(listed.uri_template.clone()));
        Ok(Entry::new(TemplateDefinition { listed, matcher: Some(matcher) }, handler))
    }
}

fn check_tool(tool: &Tool) -> Result<(), String> {
    let name = Escaped::new(&tool.name);
    let schema: Object = tool.input_schema.parse().unwrap_or_default();
    if tool.name.is_empty() {
        return Err("a tool has an empty name".to_owned());
    }
    if schema.get("type").is_none_or(|kind| kind != "object") {
        return Err(format!(
            "the arguments of the tool `{name}` are not an object; take a struct or `NoArguments`, or give a schema with `\"type\": \"object\"`"
        ));
    }
    Ok(())
}

/// Serializes what a resource's handler returned, with the URI that was read and `mime_type`.
pub(crate) fn resource_encoder<R: IntoResource>(
    mime_type: Option<&str>,
) -> impl Fn(R, &Request) -> Result<String, HandlerError> + Clone + use<R> {
    let mime_type: Option<Arc<str>> = mime_type.map(Arc::from);
    move |output, request| {
        let uri = request.item();
        let mut empty = ResourceContents::new(&*uri);
        empty.mime_type = mime_type.as_deref().map(str::to_owned);
        let result = output.into_resource(empty).ok_or_else(|| RpcError::resource_not_found(&uri))?;
        Ok(encode(result, request.client.revision))
    }
}
