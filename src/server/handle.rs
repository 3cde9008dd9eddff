//! Sends what no request asked for: log messages, resource updates, and changes to the lists.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Weak};

use super::error::BuildError;
use super::handler::arguments::object_schema;
use super::handler::bounds::{Arguments, ContextFn, DefinedArguments, HandlerFn, HandlerFuture};
use super::handler::{Context, IntoPrompt, IntoResource, IntoToolResult};
use super::registry::{Catalog, Entry, Item};
use super::request::Sending;
use crate::capability::Invariant;
use crate::caps::bounds::{
    AnnouncesLogging, AnnouncesPromptsListChanged, AnnouncesResourcesListChanged,
    AnnouncesResourcesSubscribe, AnnouncesToolsListChanged,
};
use crate::caps::{Logging, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged};
use crate::protocol::method::Method;
use crate::protocol::{
    CallToolResult, GetPromptResult, LogMessage, Prompt, RawJson, Resource, ResourceTemplate, Tool,
};
use crate::revision::Revisions;
use crate::{ClientSide, Provable, SubsetOf};

/// Sends what the server advertised as `A`, to every client that wants it.
///
/// [`ServerBuilder::handle`](super::ServerBuilder::handle) makes one, and that is what advertises
/// `A`. Keep it in the server's state or in a background task. It does not keep the server alive,
/// and does nothing once that is gone.
///
/// ```
/// use mcp_typestate::caps::{Logging, ResourcesSubscribe};
/// use mcp_typestate::Server;
///
/// let mut builder = Server::builder("sensors", "1.0");
/// let handle = builder.handle::<(Logging, ResourcesSubscribe)>();
/// let server = builder.build()?;
/// handle.resource_updated("sensor://kitchen");
/// # Ok::<(), mcp_typestate::server::BuildError>(())
/// ```
pub struct ServerHandle<A> {
    catalog: Weak<Catalog>,
    advertised: Invariant<A>,
}

type Announceable = (Logging, ToolsListChanged, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe);

/// A set of the capabilities that a [`ServerHandle`] implements: `Logging`, `ResourcesSubscribe`, the
/// three `ListChanged` flags, and their parents.
#[diagnostic::on_unimplemented(
    message = "a server's handle cannot implement all of `{Self}`",
    label = "use `Logging`, `ResourcesSubscribe` and the `ListChanged` markers; other capabilities come with their handlers"
)]
pub trait Announcements: SubsetOf<Announceable> {}

#[diagnostic::do_not_recommend]
impl<A: SubsetOf<Announceable>> Announcements for A {}

impl<A> ServerHandle<A> {
    /// Sends a log message to the client of a request, if it asked for that level. A client of the
    /// handshake era that has not asked gets `info` and above.
    pub fn log<S, T, W>(&self, cx: &Context<S, T, W>, message: LogMessage) -> Sending
    where
        A: AnnouncesLogging,
    {
        cx.request().log(message)
    }

    /// Tells those who subscribed to `uri`, or to a resource that it is a part of, that it has changed.
    pub fn resource_updated(&self, uri: &str)
    where
        A: AnnouncesResourcesSubscribe,
    {
        self.catalog.upgrade().inspect(|catalog| catalog.subscribers.resource_updated(uri));
    }

    /// Runs `watch` for each URI that a client subscribes to from now on, and drops its future when the last
    /// subscriber to that URI has gone. Use it to watch a resource only while somebody wants its updates.
    pub fn while_subscribed<F>(&self, watch: impl Fn(String) -> F + Send + Sync + 'static)
    where
        A: AnnouncesResourcesSubscribe,
        F: Future<Output = ()> + Send + 'static,
    {
        if let Some(catalog) = self.catalog.upgrade() {
            catalog.subscribers.set_watcher(Arc::new(move |uri| Box::pin(watch(uri))));
        }
    }

    /// Says that the list of resources has changed, for one that [`list_resources`](super::ServerBuilder::list_resources) gives.
    pub fn resources_list_changed(&self)
    where
        A: AnnouncesResourcesListChanged,
    {
        self.catalog.upgrade().inspect(|catalog| catalog.subscribers.list_changed(Method::ResourcesChanged));
    }

    /// Adds a tool, or replaces the one of that name, and notifies clients. It takes what
    /// [`define_tool`](super::ServerBuilder::define_tool) does; state goes into the closure.
    ///
    /// # Errors
    ///
    /// If the tool has no name, its schema is not that of an object, or the server validates against its
    /// tools' schemas and cannot use one of this tool's.
    pub fn add_tool<S, W, Args, R, F>(
        &self,
        tool: Tool,
        handler: impl HandlerFn<S, (), W, Args, F> + Send + Sync + 'static,
    ) -> Result<(), BuildError>
    where
        A: AnnouncesToolsListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        Args: DefinedArguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::tool(&Arc::new(()), tool, handler).map_err(|error| BuildError(vec![error]))?;
        #[cfg(feature = "validation")]
        if self.catalog.upgrade().is_some_and(|catalog| catalog.validates_schemas()) {
            entry.handler.compile_schemas().map_err(|error| BuildError(vec![error]))?;
        }
        self.add(entry);
        Ok(())
    }

    /// As [`add_tool`](Self::add_tool), for a tool that another server defines and runs.
    ///
    /// The definition, the arguments and the result are not checked, and are changed only to fit the
    /// client's revision.
    pub fn relay_tool<S, W, F>(
        &self,
        tool: Tool,
        handler: impl HandlerFn<S, (), W, RawJson, F> + Send + Sync + 'static,
    ) where
        A: AnnouncesToolsListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        F: HandlerFuture<CallToolResult> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        self.add(Entry::relayed(tool, handler));
    }

    /// Removes a tool, and notifies clients. Calls that are running go on. Returns whether there was one.
    pub fn remove_tool(&self, name: &str) -> bool
    where
        A: AnnouncesToolsListChanged,
    {
        self.remove::<Tool>(name)
    }

    /// Adds a prompt, or replaces the one of that name, and notifies clients.
    pub fn add_prompt<S, W, Args, R, F>(
        &self,
        prompt: Prompt,
        handler: impl HandlerFn<S, (), W, Args, F> + Send + Sync + 'static,
    ) where
        A: AnnouncesPromptsListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        Args: Arguments,
        R: IntoPrompt,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::prompt(&Arc::new(()), prompt, object_schema::<Args>(), handler);
        self.add(entry);
    }

    /// As [`relay_tool`](Self::relay_tool), for a prompt.
    pub fn relay_prompt<S, W, F>(
        &self,
        prompt: Prompt,
        handler: impl HandlerFn<S, (), W, RawJson, F> + Send + Sync + 'static,
    ) where
        A: AnnouncesPromptsListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        F: HandlerFuture<GetPromptResult> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        self.add(Entry::relayed(prompt, handler));
    }

    /// Removes a prompt, and notifies clients. Returns whether there was one.
    pub fn remove_prompt(&self, name: &str) -> bool
    where
        A: AnnouncesPromptsListChanged,
    {
        self.remove::<Prompt>(name)
    }

    /// Adds a resource, or replaces the one at that URI, and notifies clients.
    pub fn add_resource<S, W, R, F>(
        &self,
        resource: Resource,
        handler: impl ContextFn<S, (), W, F> + Send + Sync + 'static,
    ) where
        A: AnnouncesResourcesListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        R: IntoResource + 'static,
        F: HandlerFuture<R> + Send + 'static, // to be `Send`, drop any `MutexGuard` before an `await`
    {
        let entry = Entry::resource(&Arc::new(()), resource, handler);
        self.add(entry);
    }

    /// Removes a resource, and notifies clients. Returns whether there was one.
    pub fn remove_resource(&self, uri: &str) -> bool
    where
        A: AnnouncesResourcesListChanged,
    {
        self.remove::<Resource>(uri)
    }

    /// Lists another server's templates in place of those that were last given here, and notifies clients.
    ///
    /// They may use all of RFC 6570, because they are not matched: their URIs go to the handler of
    /// [`read_resources`](super::ServerBuilder::read_resources).
    pub fn relay_resource_templates(&self, templates: impl IntoIterator<Item = ResourceTemplate>)
    where
        A: AnnouncesResourcesListChanged,
    {
        if let Some(catalog) = self.catalog.upgrade() {
            catalog.set_listed_templates(templates.into_iter().map(Entry::listed_only).collect());
        }
    }

    /// A handle whose type has fewer capabilities.
    pub fn forget<B: SubsetOf<A>>(&self) -> ServerHandle<B> {
        ServerHandle { catalog: Weak::clone(&self.catalog), advertised: PhantomData }
    }

    pub(super) fn new(catalog: &Arc<Catalog>) -> Self {
        ServerHandle { catalog: Arc::downgrade(catalog), advertised: PhantomData }
    }

    fn add<D: Item>(&self, entry: Arc<Entry<D>>) {
        if let Some(catalog) = self.catalog.upgrade() {
            catalog.replace(entry);
        }
    }

    fn remove<D: Item>(&self, key: &str) -> bool {
        self.catalog.upgrade().is_some_and(|catalog| catalog.remove::<D>(key))
    }
}

impl<A> Clone for ServerHandle<A> {
    fn clone(&self) -> Self {
        ServerHandle { catalog: Weak::clone(&self.catalog), advertised: PhantomData }
    }
}

impl<A> fmt::Debug for ServerHandle<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerHandle").finish_non_exhaustive()
    }
}
