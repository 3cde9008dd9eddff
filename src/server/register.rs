//! The builder's methods that add a handler, and with it a capability.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::arguments::{self, object_schema, schema_for};
use super::catalog::add_new;
use super::entry::{self, Entry, Handler, Pattern, encode};
use super::request::Request;
use super::template::Template;
use super::{
    Announcements, Context, HandlerError, IntoPrompt, IntoResource, IntoToolResult, ServerBuilder,
    ServerHandle,
};
use crate::capability::set::members_of;
use crate::caps::{Completions, Prompts, Resources, Tools};
use crate::extension::{self, Extension, ExtensionNotification, ExtensionRequest};
use crate::negotiation::Requirement;
use crate::protocol::{
    CompleteParams, CompleteResult, Completion, Object, Prompt, RawJson, Resource, ResourceTemplate, Tool,
};
use crate::revision::Revisions;
use crate::text::Escaped;
use crate::{ClientSide, Provable, ServerSide};

// Each handler takes a `Context<S, T, W>`: `S` is what it needs of the client, and `W` the revisions
// in which it runs.
impl<T: Send + Sync + 'static, V: Revisions> ServerBuilder<T, V> {
    /// Adds a tool, and so advertises `tools`. The schemas come from the handler's types.
    pub fn tool<S, W, A, R, F>(
        self,
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DeserializeOwned + JsonSchema,
        R: IntoToolResult,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        self.define_tool(Tool::new(name, schema_for::<A>()).description(description), handler)
    }

    /// Adds a tool whose definition you give in full: with annotations, say, or with a schema that
    /// is known only at run time.
    ///
    /// The arguments are read as an `A`, which may be [`Object`]. They are not validated against the
    /// schema. [`schema_for`] gives the schema of a type.
    pub fn define_tool<S, W, A, R, F>(
        mut self,
        tool: Tool,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DeserializeOwned,
        R: IntoToolResult,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let added = entry::tool(&self.state, tool, handler)
            .and_then(|entry| add_new(&mut self.shared.catalog().tools, "tool", entry));
        self.faults.extend(added.err());
        self.advertise(members_of::<Tools>());
        self
    }

    /// Adds a prompt, and so advertises `prompts`. Its arguments are the fields of `A`: strings,
    /// numbers or booleans, required unless they are an `Option`.
    pub fn prompt<S, W, A, R, F>(
        self,
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DeserializeOwned + JsonSchema,
        R: IntoPrompt,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        self.define_prompt(Prompt::new(name).description(description), handler)
    }

    /// Adds a prompt whose definition you give. If that has no `arguments`, they come from `A`.
    pub fn define_prompt<S, W, A, R, F>(
        mut self,
        prompt: Prompt,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DeserializeOwned + JsonSchema,
        R: IntoPrompt,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let entry = entry::prompt(&self.state, prompt, object_schema::<A>(), handler);
        self.faults.extend(add_new(&mut self.shared.catalog().prompts, "prompt", entry).err());
        self.advertise(members_of::<Prompts>());
        self
    }

    /// Adds a resource, and so advertises `resources`.
    pub fn resource<S, W, R, F>(
        mut self,
        resource: Resource,
        handler: impl Fn(Context<S, T, W>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        R: IntoResource + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let entry = entry::resource(&self.state, resource, handler);
        self.faults.extend(add_new(&mut self.shared.catalog().resources, "resource", entry).err());
        self.advertise(members_of::<Resources>());
        self
    }

    /// Adds a family of resources, and so advertises `resources`. The variables are the fields of `A`.
    ///
    /// A template may use `{name}` for one segment, `{+name}` for several, and end in `{?name,name}`.
    /// The first template that matches is used. Values are percent-decoded, so any of them can hold
    /// `/` or `..`: check one before making a path of it.
    pub fn resource_template<S, W, A, R, F>(
        mut self,
        template: ResourceTemplate,
        handler: impl Fn(Context<S, T, W>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DeserializeOwned + JsonSchema,
        R: IntoResource + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let schema = object_schema::<A>();
        let parse = move |json: &str| arguments::parse(&arguments::from_strings(json, &schema));
        let handler =
            Handler::new(&self.state, parse, handler, entry::contents(template.mime_type.as_deref()));
        self.add_template(template, handler);
        self
    }

    /// Adds to `resources/list` what `handler` gives at the time, and so advertises `resources`.
    /// It is for resources that come and go, which a template then reads.
    pub fn list_resources<S, W, F>(
        mut self,
        handler: impl Fn(Context<S, T, W>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        F: Future<Output = Result<Vec<Resource>, HandlerError>> + Send + 'static,
    {
        let finish =
            |resources: Vec<Resource>, request: &Request| Ok(encode(resources, request.client.revision));
        let handler = Handler::new(&self.state, |_| Ok(()), move |cx, ()| handler(cx), finish);
        self.settings.resource_listers.push(Entry::new((), handler));
        self.advertise(members_of::<Resources>());
        self
    }

    /// Completes the arguments of prompts and templates, and so advertises `completions`. The handler
    /// returns a `Vec<String>` or a [`Completion`].
    pub fn completions<S, W, R, F>(
        mut self,
        handler: impl Fn(Context<S, T, W>, CompleteParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        R: Into<Completion>,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let parse = |json: &str| {
            let mut params: CompleteParams = arguments::parse(json)?;
            params.extra.remove("_meta");
            Ok(params)
        };
        let finish =
            |values: R, request: &Request| Ok(encode(CompleteResult::new(values), request.client.revision));
        if self
            .settings
            .completions
            .replace(Entry::new((), Handler::new(&self.state, parse, handler, finish)))
            .is_some()
        {
            self.faults
                .push("`completions` is given twice; tell the references apart in one handler".to_owned());
        }
        self.advertise(members_of::<Completions>());
        self
    }

    /// Advertises the capabilities `A`, and returns the handle through which they are implemented:
    /// logging, resource updates, and lists that change while the server runs.
    ///
    /// `A` may also be just `Tools`, `Prompts` or `Resources`, to serve an empty list to a host that
    /// insists on asking for it.
    pub fn handle<A: Announcements>(&mut self) -> ServerHandle<A> {
        self.advertise(members_of::<A>());
        ServerHandle::new(&self.shared)
    }

    /// Advertises one of the server's extensions with these settings.
    pub fn extension<X: Extension + Provable<ServerSide, V>>(mut self, settings: &X::Settings) -> Self {
        match RawJson::new(settings).and_then(|json| json.parse()) {
            Ok(settings) => _ = self.settings.extension_settings.insert(X::NAME, settings),
            Err(_) => {
                self.faults.push(format!("the settings of `{}` must serialize as a JSON object", X::NAME))
            }
        }
        self.advertise(members_of::<X>());
        self
    }

    /// Answers an extension's request, and so advertises that extension.
    pub fn on_request<Q, S, W, F>(
        mut self,
        handler: impl Fn(Context<S, T, W>, Q) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Q::Capability: Provable<ServerSide, V>,
        Q: ExtensionRequest,
        S: Provable<ClientSide, V>,
        W: Revisions,
        F: Future<Output = Result<Q::Result, HandlerError>> + Send + 'static,
    {
        let parse = |json: &str| extension::parse(json).map_err(|error| arguments::invalid(&error, None));
        let finish = |result: Q::Result, _: &Request| extension::params(&result).map_err(HandlerError::msg);
        let entry =
            Entry::new(Requirement::of::<Q::Capability>(), Handler::new(&self.state, parse, handler, finish));
        let is_repeat = self.settings.requests.insert(Q::METHOD.as_str(), entry).is_some();
        self.add_extension::<Q::Capability>(Q::METHOD.as_str(), is_repeat)
    }

    /// Receives an extension's notification, and so advertises that extension.
    ///
    /// `handler` runs on the task that reads the connection, in order of arrival. It must not block.
    pub fn on_notification<N: ExtensionNotification>(
        mut self,
        handler: impl Fn(&T, N) + Send + Sync + 'static,
    ) -> Self
    where
        N::Capability: Provable<ServerSide, V>,
    {
        let state = Arc::clone(&self.state);
        let listener = extension::listener(move |notification: N| handler(&state, notification));
        let is_repeat = self.settings.listeners.insert(N::METHOD.as_str(), listener).is_some();
        self.add_extension::<N::Capability>(N::METHOD.as_str(), is_repeat)
    }
}

impl<T, V> ServerBuilder<T, V> {
    fn add_extension<X: Extension>(mut self, method: &str, is_repeat: bool) -> Self {
        if is_repeat {
            self.faults.push(format!("there are two handlers for `{method}`"));
        }
        if serde_json::from_value::<X::Settings>(Object::new().into()).is_err() {
            self.settings.needing_settings.insert(X::NAME);
        }
        self.advertise(members_of::<X>());
        self
    }

    fn add_template(&mut self, listed: ResourceTemplate, handler: Handler) {
        match Template::parse(&listed.uri_template) {
            Ok(template) => {
                self.shared.catalog().templates.push(Entry::new(Pattern { listed, template }, handler))
            }
            Err(fault) => {
                self.faults.push(format!("the URI template `{}` {fault}", Escaped::new(&listed.uri_template)))
            }
        }
        self.advertise(members_of::<Resources>());
    }
}
