//! A server for tests, made from a lock file.

mod script;
mod server;

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use script::MockCall;

use super::builder::ServerBuilder;
use super::error::HandlerError;
use super::handler::arguments;
use super::registry::Catalog;
use super::serve::Server;
use super::service::{ResourceOutput, approved_capabilities, tool_result};
use crate::negotiation::ItemKind;
use crate::protocol::method::Method;
use crate::protocol::{CallToolResult, GetPromptResult, Object, RawJson};
use crate::sync::lock;
use crate::text::{Escaped, quoted_list};
use crate::transport::Stream;
use crate::{Lock, TypedPrompt, TypedTemplate, TypedTool};
use script::Script;
use server::Configure;

/// A server for tests. It speaks a lock's revision, advertises its capabilities, lists its items, and
/// answers with the replies that it is given.
///
/// ```
/// # #[cfg(all(feature = "client", feature = "contract"))]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use mcp_typestate::server::Mock;
/// use mcp_typestate::{Client, Lock};
///
/// let lock = Lock::read("tests/contract/notes.mcp.lock")?;
/// let mock = Mock::new(&lock);
/// mock.on_tool_named("search", |_| Err("the index is offline".into()));
///
/// let client = Client::builder("test", "1.0").policy(lock.policy());
/// let client = client.connect::<mcp_typestate::caps::Tools>(mock.in_memory()).await?;
/// assert!(client.tools_call("search", serde_json::json!({"query": "rust"})).await?.failed());
/// assert_eq!(mock.calls()[0].arguments["query"], "rust");
/// # Ok(()) }
/// # #[cfg(not(all(feature = "client", feature = "contract")))] fn main() {}
/// ```
///
/// A reply answers every call of its item, until another replaces it. A call that has no reply, or whose
/// reply panics, gets error -32603, and **the mock panics when it is dropped**. So the test fails even if the
/// client hides the error.
pub struct Mock {
    script: Arc<Script>,
    /// Every server of this mock shares it, so that an upgrade reaches the open connections.
    catalog: Arc<Catalog>,
    current: Mutex<Current>,
}

/// What an upgrade or a new configuration replaces.
struct Current {
    lock: Lock,
    configure: Configure,
    server: Server,
}

impl Mock {
    /// A mock that has no replies yet.
    ///
    /// # Panics
    ///
    /// If the system has no source of randomness.
    #[track_caller]
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn new(lock: &Lock) -> Self { // from `Lock::read(path)?`
        let (script, catalog) = (Arc::new(Script::new()), Arc::<Catalog>::default());
        catalog.items().fallback_reader = Some(Arc::new(server::fallback_reader(&script)));
        server::items(lock, &script).replace_in(&catalog);
        let configure: Configure = Box::new(|builder| builder);
        let server = server::server(lock, &catalog, &configure);
        Mock { script, catalog, current: Mutex::new(Current { lock: lock.clone(), configure, server }) }
    }

    /// Gives the server of each later connection a hook, limits or other settings, as in
    /// `mock.configure(|server| server.validate_schemas())`. It replaces an earlier configuration, and is
    /// applied again at each [`upgrade`](Self::upgrade), so it should add no items.
    ///
    /// # Panics
    ///
    /// If the server cannot be [built](ServerBuilder::build).
    #[track_caller]
    pub fn configure(&self, configure: impl Fn(ServerBuilder) -> ServerBuilder + Send + 'static) -> &Self {
        let current = &mut *lock(&self.current);
        current.configure = Box::new(configure);
        current.server = server::server(&current.lock, &self.catalog, &current.configure);
        self
    }

    /// Answers the tool of a contract whose arguments `reply` takes. An `Err` is a failure of the tool.
    ///
    /// # Panics
    ///
    /// If the lock does not approve the tool.
    #[track_caller]
    pub fn on_tool<T>(
        &self,
        mut reply: impl FnMut(T) -> Result<T::Output, HandlerError> + Send + 'static, // not async; see also `on_tool_named`
    ) -> &Self
    where
        T: TypedTool<Output: Serialize> + DeserializeOwned,
    {
        self.on_tool_named(T::NAME, move |arguments| tool_result(reply(typed(&arguments)?)?))
    }

    /// Answers the prompt of a contract whose arguments `reply` takes.
    ///
    /// # Panics
    ///
    /// If the lock does not approve the prompt.
    #[track_caller]
    pub fn on_prompt<P: TypedPrompt + DeserializeOwned>(
        &self,
        mut reply: impl FnMut(P) -> Result<GetPromptResult, HandlerError> + Send + 'static, // not async; see also `on_prompt_named`
    ) -> &Self {
        self.on_prompt_named(P::NAME, move |arguments| reply(typed(&arguments)?))
    }

    /// Answers the resource template of a contract whose variables `reply` takes.
    ///
    /// # Panics
    ///
    /// If the lock does not approve the template.
    #[track_caller]
    pub fn on_template<T: TypedTemplate + DeserializeOwned>(
        &self,
        mut reply: impl FnMut(T) -> Result<ResourceOutput, HandlerError> + Send + 'static, // not async; see also `on_template_named`
    ) -> &Self {
        self.on_template_named(T::NAME, move |variables| reply(typed(&variables)?))
    }

    /// As [`on_tool`](Self::on_tool), with no contract.
    ///
    /// # Panics
    ///
    /// If the lock does not approve the tool.
    #[track_caller]
    pub fn on_tool_named(
        &self,
        name: &str,
        reply: impl FnMut(Object) -> Result<CallToolResult, HandlerError> + Send + 'static,
    ) -> &Self {
        require(ItemKind::Tool, name, lock(&self.current).lock.tools().map(|tool| tool.name.as_str()));
        self.script.tools.set(name, reply);
        self
    }

    /// As [`on_prompt`](Self::on_prompt), with no contract. A lock of version 1 has no prompts, so for
    /// such a lock this also lists one of that name.
    ///
    /// # Panics
    ///
    /// If the lock does not approve the prompt or, in version 1, the capability `prompts`.
    #[track_caller]
    pub fn on_prompt_named(
        &self,
        name: &str,
        reply: impl FnMut(Object) -> Result<GetPromptResult, HandlerError> + Send + 'static,
    ) -> &Self {
        let locked = &lock(&self.current).lock;
        if locked.version() == 1 {
            require(ItemKind::Capability, "prompts", approved_capabilities(locked));
            self.catalog.replace(server::prompt(name, &self.script));
        } else {
            require(ItemKind::Prompt, name, locked.prompts().map(|prompt| prompt.name.as_str()));
        }
        self.script.prompts.set(name, reply);
        self
    }

    /// As [`on_template`](Self::on_template), with no contract. For a template that a
    /// [server cannot match](super::ServerBuilder::resource_template), use [`on_resource`](Self::on_resource).
    ///
    /// # Panics
    ///
    /// If the lock does not approve the template.
    #[track_caller]
    pub fn on_template_named(
        &self,
        uri_template: &str,
        reply: impl FnMut(Object) -> Result<ResourceOutput, HandlerError> + Send + 'static,
    ) -> &Self {
        let locked = &lock(&self.current).lock;
        let approved = locked.resource_templates().map(|template| template.uri_template.as_str());
        require(ItemKind::Template, uri_template, approved);
        self.script.templates.set(uri_template, reply);
        self
    }

    /// Lists a resource, and answers when it is read.
    ///
    /// # Panics
    ///
    /// If the lock does not approve the capability `resources`.
    #[track_caller]
    pub fn on_resource(
        &self,
        uri: &str,
        mut reply: impl FnMut() -> Result<ResourceOutput, HandlerError> + Send + 'static,
    ) -> &Self {
        require(ItemKind::Capability, "resources", approved_capabilities(&lock(&self.current).lock));
        self.script.resources.set(uri, move |_| reply());
        self.catalog.replace(server::resource(uri, &self.script));
        self
    }

    /// Serves one client, as [`Server::in_memory`] does.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn in_memory(&self) -> Stream {
        self.server().in_memory()
    }

    /// The server, to serve on stdio or over HTTP.
    pub fn server(&self) -> Server {
        lock(&self.current).server.clone()
    }

    /// The calls so far, in order. A call that the server refuses by itself is not among them, such as one
    /// of a tool that it does not list.
    pub fn calls(&self) -> Vec<MockCall> {
        lock(&self.script.calls).clone()
    }

    /// The arguments of each call of one tool so far, in order.
    ///
    /// # Panics
    ///
    /// If those of a call are not a `T`.
    #[track_caller]
    pub fn calls_of<T: TypedTool + DeserializeOwned>(&self) -> Vec<T> {
        let mut found = Vec::new();
        for call in self.calls().iter().filter(|call| call.kind == ItemKind::Tool && call.name == T::NAME) {
            match typed(&call.arguments) {
                Ok(arguments) => found.push(arguments),
                Err(error) => panic!("the mock received {call}: {error}"),
            }
        }
        found
    }

    /// Removes and returns the failures for which the mock would panic when it is dropped.
    pub fn take_failures(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.script.failures))
    }

    /// Becomes the server of another lock. The replies, the resources and the calls so far are kept.
    ///
    /// An open connection gets the new items at once, and a notification if it was promised `listChanged`.
    /// The revision, the capabilities and the instructions change for each later
    /// [`in_memory`](Self::in_memory) and [`server`](Self::server).
    ///
    /// # Panics
    ///
    /// As for [`configure`](Self::configure).
    #[track_caller]
    pub fn upgrade(&self, to: &Lock) {
        let mut current = lock(&self.current);
        let had_prompts = !self.catalog.items().prompts.is_empty();
        server::items(to, &self.script).replace_in(&self.catalog);
        current.server = server::server(to, &self.catalog, &current.configure);
        let old = std::mem::replace(&mut current.lock, to.clone());
        let lists = [
            (Method::ToolsChanged, old.tools().ne(to.tools())),
            (Method::PromptsChanged, old.prompts().ne(to.prompts()) || (old.version() == 1 && had_prompts)),
            (Method::ResourcesChanged, old.resource_templates().ne(to.resource_templates())),
        ];
        for (notification, _) in lists.into_iter().filter(|(_, has_changed)| *has_changed) {
            self.catalog.subscribers.list_changed(notification);
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let failures = self.take_failures().join("\n");
        // A second panic would abort. The failures are printed, as they are a likely cause of the first.
        match (failures.is_empty(), std::thread::panicking()) {
            (true, _) => {}
            (false, true) => eprintln!("{failures}"),
            (false, false) => panic!("{failures}"),
        }
    }
}

impl fmt::Debug for Mock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mock").field("calls", &self.calls()).finish_non_exhaustive()
    }
}

/// The body of a contract's `mock`. The macro has already checked the text.
#[cfg(feature = "contract")]
pub fn mock(lock: &str) -> Mock {
    Mock::new(&Lock::parse_at_most(lock, usize::MAX).unwrap_or_else(|error| panic!("{error}")))
}

/// Fails the test at once, since a reply for something else would never be used.
#[track_caller]
fn require<'a>(kind: ItemKind, name: &str, approved: impl IntoIterator<Item = &'a str>) {
    let approved: Vec<_> = approved.into_iter().collect();
    assert!(
        approved.contains(&name),
        "the mock's lock does not approve the {kind} `{}`; it approves {}",
        Escaped::new(name),
        quoted_list(approved)
    );
}

fn typed<T: DeserializeOwned>(arguments: &Object) -> Result<T, HandlerError> {
    arguments::parse(RawJson::of(arguments).as_str())
}
