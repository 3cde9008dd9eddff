//! A handler with its types erased, so that the engine is compiled once.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::request::Request;
use super::template::Template;
use super::{Context, HandlerError, IntoPrompt, IntoResource, IntoToolResult, arguments};
use crate::CapabilitySet;
use crate::capability::revision::RevisionRange;
use crate::connection::BoxFuture;
use crate::negotiation::{Gate, Refusal, Requirement};
use crate::protocol::{Object, Prompt, Resource, ResourceContents, ResourceTemplate, RpcError, Shape, Tool};
use crate::revision::{Revision, Revisions};
use crate::text::Escaped;

/// Takes the arguments as JSON text, and gives the result as JSON text.
type Run = Box<
    dyn Fn(Arc<Request>, &str) -> Result<BoxFuture<Result<String, HandlerError>>, HandlerError> + Send + Sync,
>;

pub(super) struct Entry<D> {
    pub definition: D,
    pub handler: Handler,
    /// The definition as each revision is sent it.
    json: [OnceLock<String>; Revision::ALL.len()],
    /// The arguments of a tool that are mirrored in headers.
    #[cfg(feature = "http-server")]
    pub mirrors: OnceLock<Result<Vec<crate::transport::http::headers::Mirror>, String>>,
}

pub(super) struct Handler {
    needs: Vec<Requirement>,
    revisions: RevisionRange,
    run: Run,
}

/// A template, as it is listed and as it is matched.
pub(super) struct Pattern {
    pub listed: ResourceTemplate,
    pub template: Template,
}

impl Handler {
    /// The context's type and the runtime check come from this one `S` and `W`.
    pub(super) fn new<S: CapabilitySet, T: Send + Sync + 'static, W: Revisions, A, R, F>(
        state: &Arc<T>,
        parse: impl Fn(&str) -> Result<A, HandlerError> + Send + Sync + 'static,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
        finish: impl Fn(R, &Request) -> Result<String, HandlerError> + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let state = Arc::clone(state);
        let run: Run = Box::new(move |request, arguments| {
            let arguments = parse(arguments)?;
            let (work, finish) =
                (handler(Context::new(Arc::clone(&request), Arc::clone(&state)), arguments), finish.clone());
            Ok(Box::pin(async move { finish(work.await?, &request) }))
        });
        Handler { needs: Requirement::of::<S>(), revisions: RevisionRange::of::<W>(), run }
    }

    /// What the client of `gate` lacks.
    pub(super) fn unmet(&self, gate: Gate<'_>) -> Vec<Refusal> {
        match gate.revision(self.revisions) {
            Err(refusal) => vec![refusal],
            Ok(()) if self.needs.iter().all(|need| gate.requirement(need).is_ok()) => Vec::new(),
            Ok(()) => gate.unmet(self.needs.iter().cloned()),
        }
    }

    /// This is the only way to a [`Context`], so a handler never runs for a client that lacks its needs.
    pub(super) async fn run(&self, request: &Arc<Request>, arguments: &str) -> Result<String, HandlerError> {
        let unmet = self.unmet(request.client.gate());
        if !unmet.is_empty() {
            return Err(request.client.refuse(&unmet).into());
        }
        (self.run)(Arc::clone(request), arguments)?.await
    }
}

impl<D> Entry<D> {
    pub(super) fn new(definition: D, handler: Handler) -> Arc<Self> {
        Arc::new(Entry {
            definition,
            handler,
            json: Default::default(),
            #[cfg(feature = "http-server")]
            mirrors: OnceLock::new(),
        })
    }

    pub(super) fn json<L: Clone + Shape + Serialize>(
        &self,
        revision: Revision,
        listed: impl FnOnce(&D) -> &L,
    ) -> &str {
        self.json[revision as usize].get_or_init(|| encode(listed(&self.definition).clone(), revision))
    }
}

pub(super) fn encode(mut value: impl Shape + Serialize, revision: Revision) -> String {
    value.shape(revision);
    serde_json::to_string(&value).unwrap_or_default()
}

pub(super) fn tool<
    S: CapabilitySet,
    T: Send + Sync + 'static,
    W: Revisions,
    A: DeserializeOwned,
    R: IntoToolResult,
    F,
>(
    state: &Arc<T>,
    mut tool: Tool,
    handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
) -> Result<Arc<Entry<Tool>>, String>
where
    F: Future<Output = Result<R, HandlerError>> + Send + 'static,
{
    check_tool(&tool)?;
    tool.output_schema = tool.output_schema.or_else(R::output_schema);
    let finish =
        |output: R, request: &Request| Ok(encode(output.into_tool_result()?, request.client.revision));
    Ok(Entry::new(tool, Handler::new(state, |json| arguments::parse(json), handler, finish)))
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

/// `schema` tells which of the string values are to be read as numbers or booleans.
pub(super) fn prompt<
    S: CapabilitySet,
    T: Send + Sync + 'static,
    W: Revisions,
    A: DeserializeOwned,
    R: IntoPrompt,
    F,
>(
    state: &Arc<T>,
    mut prompt: Prompt,
    schema: Object,
    handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
) -> Arc<Entry<Prompt>>
where
    F: Future<Output = Result<R, HandlerError>> + Send + 'static,
{
    prompt.arguments.get_or_insert_with(|| arguments::prompt_arguments(&schema));
    let parse = move |json: &str| arguments::parse(&arguments::from_strings(json, &schema));
    let finish = |output: R, request: &Request| Ok(encode(output.into_prompt(), request.client.revision));
    Entry::new(prompt, Handler::new(state, parse, handler, finish))
}

pub(super) fn resource<
    S: CapabilitySet,
    T: Send + Sync + 'static,
    W: Revisions,
    R: IntoResource + 'static,
    F,
>(
    state: &Arc<T>,
    resource: Resource,
    handler: impl Fn(Context<S, T, W>) -> F + Send + Sync + 'static,
) -> Arc<Entry<Resource>>
where
    F: Future<Output = Result<R, HandlerError>> + Send + 'static,
{
    let finish = contents(resource.mime_type.as_deref());
    Entry::new(resource, Handler::new(state, |_| Ok(()), move |cx, ()| handler(cx), finish))
}

pub(super) fn contents<R: IntoResource>(
    mime_type: Option<&str>,
) -> impl Fn(R, &Request) -> Result<String, HandlerError> + Clone + use<R> {
    let mime_type: Option<Arc<str>> = mime_type.map(Arc::from);
    move |output, request| {
        let uri = request.subject();
        let mut empty = ResourceContents::new(&*uri);
        empty.mime_type = mime_type.as_deref().map(str::to_owned);
        let result = output.into_resource(empty).ok_or_else(|| RpcError::resource_not_found(&uri))?;
        Ok(encode(result, request.client.revision))
    }
}
