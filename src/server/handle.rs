//! What a server does of its own accord: logs, updates, and changes to its lists.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Weak};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::arguments::object_schema;
use super::catalog::{Catalog, Keyed, Shared, Shelf};
use super::context::Sending;
use super::entry::{self, Entry};
use super::{BuildError, Context, HandlerError, IntoPrompt, IntoResource, IntoToolResult};
use crate::capability::Invariant;
use crate::caps::bounds::{
    AnnouncesLogging, AnnouncesPromptsListChanged, AnnouncesResourcesListChanged,
    AnnouncesResourcesSubscribe, AnnouncesToolsListChanged,
};
use crate::caps::{Logging, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged};
use crate::protocol::method::Method;
use crate::protocol::{LogMessage, Prompt, Resource, Tool};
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
    shared: Weak<Shared>,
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
        self.shared.upgrade().inspect(|shared| shared.subscribers.resource_updated(uri));
    }

    /// Says that the list of resources has changed, for one that [`list_resources`](super::ServerBuilder::list_resources) gives.
    pub fn resources_list_changed(&self)
    where
        A: AnnouncesResourcesListChanged,
    {
        self.shared.upgrade().inspect(|shared| shared.subscribers.list_changed(Method::ResourcesChanged));
    }

    /// Adds a tool, or replaces the one of that name, and says so. It takes what
    /// [`define_tool`](super::ServerBuilder::define_tool) does; state goes into the closure.
    ///
    /// # Errors
    ///
    /// If the tool has no name, or its schema is not that of an object.
    pub fn add_tool<S, W, Args, R, F>(
        &self,
        tool: Tool,
        handler: impl Fn(Context<S, (), W>, Args) -> F + Send + Sync + 'static,
    ) -> Result<(), BuildError>
    where
        A: AnnouncesToolsListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        Args: DeserializeOwned,
        R: IntoToolResult,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let entry = entry::tool(&Arc::new(()), tool, handler).map_err(|fault| BuildError(vec![fault]))?;
        add(&self.shared, Method::ToolsChanged, |catalog| &mut catalog.tools, entry);
        Ok(())
    }

    /// Removes a tool, and says so. Calls that are running go on. Returns whether there was one.
    pub fn remove_tool(&self, name: &str) -> bool
    where
        A: AnnouncesToolsListChanged,
    {
        remove(&self.shared, Method::ToolsChanged, |catalog| &mut catalog.tools, name)
    }

    /// Adds a prompt, or replaces the one of that name, and says so.
    pub fn add_prompt<S, W, Args, R, F>(
        &self,
        prompt: Prompt,
        handler: impl Fn(Context<S, (), W>, Args) -> F + Send + Sync + 'static,
    ) where
        A: AnnouncesPromptsListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        Args: DeserializeOwned + JsonSchema,
        R: IntoPrompt,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let entry = entry::prompt(&Arc::new(()), prompt, object_schema::<Args>(), handler);
        add(&self.shared, Method::PromptsChanged, |catalog| &mut catalog.prompts, entry);
    }

    /// Removes a prompt, and says so. Returns whether there was one.
    pub fn remove_prompt(&self, name: &str) -> bool
    where
        A: AnnouncesPromptsListChanged,
    {
        remove(&self.shared, Method::PromptsChanged, |catalog| &mut catalog.prompts, name)
    }

    /// Adds a resource, or replaces the one at that URI, and says so.
    pub fn add_resource<S, W, R, F>(
        &self,
        resource: Resource,
        handler: impl Fn(Context<S, (), W>) -> F + Send + Sync + 'static,
    ) where
        A: AnnouncesResourcesListChanged,
        S: Provable<ClientSide, W>,
        W: Revisions,
        R: IntoResource + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let entry = entry::resource(&Arc::new(()), resource, handler);
        add(&self.shared, Method::ResourcesChanged, |catalog| &mut catalog.resources, entry);
    }

    /// Removes a resource, and says so. Returns whether there was one.
    pub fn remove_resource(&self, uri: &str) -> bool
    where
        A: AnnouncesResourcesListChanged,
    {
        remove(&self.shared, Method::ResourcesChanged, |catalog| &mut catalog.resources, uri)
    }

    /// A handle whose type has fewer capabilities.
    pub fn forget<B: SubsetOf<A>>(&self) -> ServerHandle<B> {
        ServerHandle { shared: Weak::clone(&self.shared), advertised: PhantomData }
    }

    pub(super) fn new(shared: &Arc<Shared>) -> Self {
        ServerHandle { shared: Arc::downgrade(shared), advertised: PhantomData }
    }
}

// What is replaced or removed is dropped after the lock is released, since a handler's `Drop` is user code.

fn add<D: Keyed>(
    shared: &Weak<Shared>,
    notice: Method,
    shelf: fn(&mut Catalog) -> &mut Shelf<D>,
    entry: Arc<Entry<D>>,
) {
    if let Some(shared) = shared.upgrade() {
        let _replaced = shelf(&mut shared.catalog()).insert(entry.definition.key().to_owned(), entry);
        shared.subscribers.list_changed(notice);
    }
}

fn remove<D>(
    shared: &Weak<Shared>,
    notice: Method,
    shelf: fn(&mut Catalog) -> &mut Shelf<D>,
    key: &str,
) -> bool {
    let Some(shared) = shared.upgrade() else { return false };
    let removed = shelf(&mut shared.catalog()).remove(key);
    removed.inspect(|_| shared.subscribers.list_changed(notice)).is_some()
}

impl<A> Clone for ServerHandle<A> {
    fn clone(&self) -> Self {
        ServerHandle { shared: Weak::clone(&self.shared), advertised: PhantomData }
    }
}

impl<A> fmt::Debug for ServerHandle<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerHandle").finish_non_exhaustive()
    }
}
