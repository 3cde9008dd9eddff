//! Collects a server's settings and handlers. Adding a handler is what advertises its capability.
//!
//! A method with a bound must be in this module, beside the type: for one in another, the compiler's errors
//! show that module's path.

mod finish;
mod settings;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::config::Settings;
use super::error::{BuildError, HandlerError};
use super::handle::{Announcements, ServerHandle};
use super::handler::arguments::{self, object_schema};
use super::handler::bounds::{
    Arguments, ContextFn, DefinedArguments, Description, HandlerFn, HandlerFuture, HookFn,
};
use super::handler::{Context, Handler, IntoPrompt, IntoResource, IntoToolResult, hook, schema_for};
use super::registry::{Entry, Registry, resource_encoder};
use super::request::{Outcome, Request, encode};
use super::serve::Server;
use super::service::ContractService;
use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::capability::set::members_of;
use crate::caps::bounds::AllowsTasks;
use crate::caps::{
    Completions, Prompts, Resources, TasksCancel, TasksExtension, TasksList, TasksRequestsToolsCall, Tools,
};
use crate::connection::Listener;
use crate::extension::{self, Extension, ExtensionNotification, ExtensionRequest};
use crate::negotiation::Requirement;
use crate::protocol::{
    CompleteParams, CompleteResult, Completion, Implementation, Object, Prompt, RawJson, Resource,
    ResourceTemplate, TaskSupport, Tool,
};
use crate::revision::{DefaultRevisions, Revisions};
use crate::text::Escaped;
use crate::{CapabilityInfo, ClientSide, Provable, ServerSide};

/// Sets up a [`Server`]. `T` is the state that the next handlers get, and `V` is the revisions that
/// the server speaks.
///
/// There is no way to advertise a capability but to add what implements it.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// use mcp_typestate::server::{Context, HandlerError, NoArguments, Server};
///
/// async fn next_ticket(cx: Context<(), AtomicU64>, _: NoArguments) -> Result<String, HandlerError> {
///     Ok(cx.state().fetch_add(1, Ordering::Relaxed).to_string())
/// }
///
/// let server = Server::builder("tickets", "1.0")
///     .instructions("Take a ticket before you queue.")
///     .state(AtomicU64::new(1)) // for the handlers that follow
///     .tool("next_ticket", "Gives the next number.", next_ticket)
///     .build()?;
/// # Ok::<(), mcp_typestate::server::BuildError>(())
/// ```
#[must_use]
pub struct ServerBuilder<T = (), V = DefaultRevisions> {
    settings: Settings,
    registry: Registry,
    state: Arc<T>,
    errors: Vec<String>,
    revisions: Invariant<V>,
}

// This constructor is here so that `serve` need not import the builder.
impl Server {
    /// Begins a server that introduces itself by `name` and `version`.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ServerBuilder {
        ServerBuilder::new(Settings::new(Implementation::new(name, version)), Registry::default())
    }
}

impl ServerBuilder {
    pub(super) fn new(settings: Settings, registry: Registry) -> Self {
        ServerBuilder { settings, registry, state: Arc::new(()), errors: Vec::new(), revisions: PhantomData }
    }

    /// Finishes a server whose revisions are known only at run time.
    pub(super) fn build_for(self, revisions: RevisionRange) -> Result<Server, BuildError> {
        finish::build(self.settings, self.registry, self.errors, revisions)
    }
}

impl<T, V> ServerBuilder<T, V> {
    /// Speaks only the revisions `W`: one, or a range. Call it before adding handlers, so that one
    /// that needs what `W` lacks does not compile.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn revision<W: Revisions>(self) -> ServerBuilder<T, W> { // `W` is a type, as in `revision::<V2025_11_25>()`
        let ServerBuilder { settings, registry, state, errors, .. } = self;
        ServerBuilder { settings, registry, state, errors, revisions: PhantomData }
    }

    /// Shares `state` with the handlers that are added after this, through [`Context::state`](super::Context::state).
    pub fn state<U: Send + Sync + 'static>(self, state: U) -> ServerBuilder<U, V> {
        let ServerBuilder { settings, registry, errors, .. } = self;
        ServerBuilder { settings, registry, state: Arc::new(state), errors, revisions: PhantomData }
    }

    /// Serves the tools, prompts and templates of a contract, exactly as its lock file defines them, with
    /// the lock's instructions. Other handlers and services can be added beside it.
    ///
    /// It advertises the lock's capabilities that need no more code. For any other, such as `logging`,
    /// [`build`](Self::build) fails unless the builder was given what implements it.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn service(mut self, service: ContractService) -> Self { // make it with the contract's `service(..)`
        self.errors.extend(service.install(&mut self.settings, &mut self.registry));
        self
    }

    fn advertise(&mut self, members: Vec<CapabilityInfo>) {
        for member in members {
            self.settings.advertised.entry(member.name()).or_default().extend(member.revisions().iter());
        }
    }

    /// Keeps an error for `build`, which reports them all together.
    fn note_error(&mut self, added: Result<(), String>) {
        self.errors.extend(added.err());
    }

    fn advertise_extension<X: Extension>(mut self) -> Self {
        if serde_json::from_value::<X::Settings>(Object::new().into()).is_err() {
            self.settings.needing_settings.insert(X::NAME);
        }
        self.advertise(members_of::<X>());
        self
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<T, V: Revisions> ServerBuilder<T, V> {
    /// Refuses every client that lacks the capabilities `S`.
    pub fn require<S: Provable<ClientSide, V>>(mut self) -> Self {
        self.settings.required.extend(Requirement::of::<S>());
        self
    }

    /// Finishes the server.
    ///
    /// # Errors
    ///
    /// If two handlers have one name, a tool's arguments are not an object, a URI template is not
    /// one that can be matched, an extension lacks its settings, or the server falls short of the lock of a
    /// [service](Self::service). The error lists them all.
    pub fn build(self) -> Result<Server, BuildError> {
        finish::build(self.settings, self.registry, self.errors, RevisionRange::of::<V>())
    }
}

// Each handler takes a `Context<S, T, W>`: `S` is what it needs of the client, and `W` the revisions
// in which it runs.
impl<T: Send + Sync + 'static, V: Revisions> ServerBuilder<T, V> {
    /// Adds a tool, and so advertises `tools`. The schemas come from the handler's types.
    pub fn tool<S, W, A, R, F>(
        self,
        name: impl Into<String>,
        description: impl Description,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: Arguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        self.define_tool(Tool::new(name, schema_for::<A>()).description(description), handler)
    }

    /// Adds a tool whose definition you give in full: with annotations, say, or with a schema that
    /// is known only at run time.
    ///
    /// The arguments are read as an `A`, which may be [`Object`]. They are validated against the schema
    /// only with `validate_schemas`. [`schema_for`] gives the schema of a type.
    pub fn define_tool<S, W, A, R, F>(
        mut self,
        tool: Tool,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DefinedArguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::tool(&self.state, tool, handler);
        self.note_error(entry.and_then(|entry| self.registry.catalog.add_new(entry)));
        self.advertise(members_of::<Tools>());
        self
    }

    /// Adds a tool that runs as a task for a client that wants one, and as an ordinary call for any
    /// other. It advertises `tools` and both task systems: `tasks` in 2025-11-25, and the tasks
    /// extension from 2026-07-28.
    ///
    /// The handler is written as for [`tool`](Self::tool), and can ask for input in the same way.
    ///
    /// ```
    /// use mcp_typestate::protocol::Progress;
    /// use mcp_typestate::server::{Context, HandlerError, NoArguments, Server};
    ///
    /// async fn reindex(cx: Context, _: NoArguments) -> Result<String, HandlerError> {
    ///     // The message becomes the task's status message.
    ///     cx.progress(Progress::new(1.0).message("Reading the files")).await;
    ///     Ok("Indexed 12 files.".to_owned())
    /// }
    ///
    /// let server = Server::builder("search", "1.0").task_tool("reindex", "Rebuilds the index.", reindex).build()?;
    /// # Ok::<(), mcp_typestate::server::BuildError>(())
    /// ```
    pub fn task_tool<S, W, A, R, F>(
        self,
        name: impl Into<String>,
        description: impl Description,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        V: AllowsTasks,
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: Arguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        self.define_task_tool(Tool::new(name, schema_for::<A>()).description(description), handler)
    }

    /// As [`task_tool`](Self::task_tool), for a definition that you give in full, or read from JSON.
    ///
    /// Its `execution.taskSupport` is `optional` unless it says `required`, which refuses a client
    /// that could have asked for a task and did not. Once a server hosts tasks, every one of its tools
    /// runs as that field says, also one from [`define_tool`](Self::define_tool) or a handle.
    pub fn define_task_tool<S, W, A, R, F>(
        mut self,
        mut tool: Tool,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        V: AllowsTasks,
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DefinedArguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let support =
            tool.execution.get_or_insert_default().task_support.get_or_insert(TaskSupport::Optional);
        if *support == TaskSupport::Forbidden {
            let name = Escaped::new(&tool.name);
            self.errors.push(format!("the task tool `{name}` forbids tasks; add it with `define_tool`"));
        }
        self.registry.tasks.is_hosting = true;
        self.advertise(members_of::<(TasksRequestsToolsCall, TasksList, TasksCancel, TasksExtension)>());
        self.define_tool(tool, handler)
    }

    /// Adds a prompt, and so advertises `prompts`. Its arguments are the fields of `A`: strings,
    /// numbers or booleans, required unless they are an `Option`.
    pub fn prompt<S, W, A, R, F>(
        self,
        name: impl Into<String>,
        description: impl Description,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: Arguments,
        R: IntoPrompt,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        self.define_prompt(Prompt::new(name).description(description), handler)
    }

    /// Adds a prompt whose definition you give. If that has no `arguments`, they come from `A`.
    pub fn define_prompt<S, W, A, R, F>(
        mut self,
        prompt: Prompt,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: Arguments,
        R: IntoPrompt,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::prompt(&self.state, prompt, object_schema::<A>(), handler);
        self.note_error(self.registry.catalog.add_new(entry));
        self.advertise(members_of::<Prompts>());
        self
    }

    /// Adds a resource, and so advertises `resources`.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn resource<S, W, R, F>( // takes `Resource::new(uri, name)`, and then the handler
        mut self,
        resource: Resource,
        handler: impl ContextFn<S, T, W, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        R: IntoResource + 'static,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::resource(&self.state, resource, handler);
        self.note_error(self.registry.catalog.add_new(entry));
        self.advertise(members_of::<Resources>());
        self
    }

    /// Adds a family of resources, and so advertises `resources`. The variables are the fields of `A`.
    ///
    /// A template may use `{name}` for one segment, `{+name}` for several, and end in `{?name,name}`.
    /// The first template that matches is used. A URI in which a value has a `..` segment is refused,
    /// unless you [allow](Self::allow_parent_segments) that. Values are percent-decoded, so any of them
    /// can hold `/`: check that one is not absolute before joining it to a path.
    pub fn resource_template<S, W, A, R, F>(
        mut self,
        template: ResourceTemplate,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: Arguments,
        R: IntoResource + 'static,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::template(&self.state, template, object_schema::<A>(), handler);
        self.note_error(entry.map(|entry| self.registry.catalog.add_template(entry)));
        self.advertise(members_of::<Resources>());
        self
    }

    /// Adds to `resources/list` what `handler` gives at the time, and so advertises `resources`.
    /// It is for resources that come and go, which a template then reads. With a
    /// [`page_size`](Self::page_size), it runs once for each listing, and not for each page.
    pub fn list_resources<S, W, F>(
        mut self,
        handler: impl ContextFn<S, T, W, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        F: HandlerFuture<Vec<Resource>> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let finish =
            |resources: Vec<Resource>, request: &Request| Ok(encode(resources, request.client.revision));
        let handler = Handler::new(&self.state, |_| Ok(()), move |cx, ()| handler(cx), finish);
        self.registry.add_resource_lister(handler);
        self.advertise(members_of::<Resources>());
        self
    }

    /// Reads each URI that no resource and no template matches, and so advertises `resources`.
    ///
    /// The handler gets the URI as the client sent it. Unlike a template's variables, it may have `..` segments.
    pub fn read_resources<S, W, R, F>(
        mut self,
        handler: impl HandlerFn<S, T, W, String, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        R: IntoResource + 'static,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let with_uri = move |cx: Context<S, T, W>, ()| {
            let uri = cx.request().item().into_owned();
            handler(cx, uri)
        };
        let handler = Handler::new(&self.state, |_| Ok(()), with_uri, resource_encoder(None));
        self.note_error(self.registry.catalog.set_fallback_reader(handler));
        self.advertise(members_of::<Resources>());
        self
    }

    /// Completes the arguments of prompts and templates, and so advertises `completions`. The handler
    /// returns a `Vec<String>` or a [`Completion`].
    pub fn completions<S, W, R, F>(
        mut self,
        handler: impl HandlerFn<S, T, W, CompleteParams, F> + Send + Sync + 'static,
    ) -> Self
    where
        S: Provable<ClientSide, V>,
        W: Revisions,
        R: Into<Completion>,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let parse = |json: &str| {
            let mut params: CompleteParams = arguments::parse(json)?;
            params.extra.remove("_meta");
            Ok(params)
        };
        let finish =
            |values: R, request: &Request| Ok(encode(CompleteResult::new(values), request.client.revision));
        let added = self.registry.set_completions(Handler::new(&self.state, parse, handler, finish));
        self.note_error(added);
        self.advertise(members_of::<Completions>());
        self
    }

    /// Runs `hook` around the handler of every request, whenever that was added: for rate limits,
    /// authorization and audit. A server has one hook.
    ///
    /// The hook runs only once the gate has permitted the handler, and again each time that the handler is
    /// run again with input. It returns the handler's outcome, or an error as a handler would.
    ///
    /// ```
    /// use mcp_typestate::server::{Context, HandlerError, Invocation, Next, Outcome, Server};
    ///
    /// async fn authorize(cx: Context, call: Invocation, next: Next) -> Result<Outcome, HandlerError> {
    ///     if call.name() == Some("wipe") && cx.caller() != Some("admin") {
    ///         return Err("only an admin may do that".into());
    ///     }
    ///     Ok(next.run().await)
    /// }
    ///
    /// let builder = Server::builder("store", "1.0").hook(authorize);
    /// ```
    pub fn hook<W, F>(mut self, hook: impl HookFn<T, W, F> + Send + Sync + 'static) -> Self
    where
        W: Revisions,
        F: HandlerFuture<Outcome> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        self.registry.hook_revisions = Some(RevisionRange::of::<W>());
        if self.registry.hook.replace(hook::erase(&self.state, hook)).is_some() {
            self.errors.push("`hook` is given twice; call both functions from one hook".to_owned());
        }
        self
    }

    /// Advertises the capabilities `A`, and returns the handle through which they are implemented:
    /// logging, resource updates, and lists that change while the server runs.
    ///
    /// `A` may also be just `Tools`, `Prompts` or `Resources`, to serve an empty list to a host that
    /// insists on asking for it.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn handle<A: Announcements>(&mut self) -> ServerHandle<A> { // name the set, as in `handle::<Logging>()`
        self.advertise(members_of::<A>());
        ServerHandle::new(&self.registry.catalog)
    }

    /// Advertises one of the server's extensions with these settings.
    pub fn extension<X: Extension + Provable<ServerSide, V>>(mut self, settings: &X::Settings) -> Self {
        match RawJson::new(settings).and_then(|json| json.parse()) {
            Ok(settings) => _ = self.settings.extension_settings.insert(X::NAME, settings),
            Err(_) => {
                self.errors.push(format!("the settings of `{}` must serialize as a JSON object", X::NAME))
            }
        }
        self.advertise(members_of::<X>());
        self
    }

    /// Answers an extension's request, and so advertises that extension.
    pub fn on_request<Q, S, W, F>(
        mut self,
        handler: impl HandlerFn<S, T, W, Q, F> + Send + Sync + 'static,
    ) -> Self
    where
        Q::Capability: Provable<ServerSide, V>,
        Q: ExtensionRequest,
        S: Provable<ClientSide, V>,
        W: Revisions,
        F: HandlerFuture<Q::Result> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let parse = |json: &str| extension::parse(json).map_err(|error| arguments::invalid(&error, None));
        let finish = |result: Q::Result, _: &Request| extension::params(&result).map_err(HandlerError::msg);
        let handler = Handler::new(&self.state, parse, handler, finish);
        let added =
            self.registry.add_request(Q::METHOD.as_str(), Requirement::of::<Q::Capability>(), handler);
        self.note_error(added);
        self.advertise_extension::<Q::Capability>()
    }

    /// Receives an extension's notification, and so advertises that extension.
    ///
    /// `handler` runs on the task that reads the connection, in order of arrival. It must not block.
    /// It does not run for a client that lacks what the server [requires](Self::require).
    pub fn on_notification<N: ExtensionNotification>(
        mut self,
        handler: impl Fn(&T, N) + Send + Sync + 'static,
    ) -> Self
    where
        N::Capability: Provable<ServerSide, V>,
    {
        let state = Arc::clone(&self.state);
        let listener = Listener::new(move |notification: N| handler(&state, notification));
        let added = self.registry.add_listener(N::METHOD.as_str(), listener);
        self.note_error(added);
        self.advertise_extension::<N::Capability>()
    }
}

impl<T, V> fmt::Debug for ServerBuilder<T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("name", &self.settings.info.name).finish_non_exhaustive()
    }
}
