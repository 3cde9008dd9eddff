//! `Client`, the ways to narrow it, and its methods, which are named after the wire.
//!
//! Each states its bound and passes the work to code that is not generic, so the work is compiled once
//! however many sets a program has. A method that has a bound or takes `self` must be in this module, beside
//! the type: for one in another, the compiler's errors show that module's path.

mod call;
#[cfg(feature = "validation")]
mod output_schemas;
mod raw;
mod requests;
mod status;
mod task;
mod typed;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;

pub use call::Call;
pub use task::{Task, TaskSystem};
pub use typed::TypedTask;

use super::connect::Connector;
use super::handle::Handle;
use super::subscription::{ListChanged, Subscription};
use crate::capability::Invariant;
use crate::capability::known::aliases;
use crate::capability::marker::PinnedTool;
use crate::capability::revision::RevisionRange;
use crate::caps::bounds::{
    AllowsElicitationComplete, AllowsPing, AllowsUnadvertisedCompletion, HasCompletions, HasLogging,
    HasPrompt, HasPrompts, HasPromptsListChanged, HasResources, HasResourcesListChanged,
    HasResourcesSubscribe, HasTaskSystem, HasTasksList, HasTemplate, HasTool, HasTools, HasToolsListChanged,
    ProvenIn,
};
use crate::error::Error;
use crate::extension::{self, Extension, ExtensionNotification, ExtensionRequest};
use crate::negotiation::{Message, Requirement, TaskSystemKind, Unproven, capabilities};
use crate::protocol::method::Method;
use crate::protocol::{
    CallToolResult, CompleteParams, Completion, GetPromptResult, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, LogLevel, LogMessage, Prompt,
    ReadResourceResult, Resource, ResourceTemplate, ResourceUpdated, TaskState, Tool,
};
use crate::revision::{DefaultRevisions, Era, HandshakeRevisions, Pin, Revisions, V2026_07_28, Within};
use crate::{
    CapabilitySet, Has, Policy, Provable, ServerSide, SubsetOf, TypedPrompt, TypedTaskTool, TypedTemplate,
    TypedTool,
};

/// A session with a server that is proven to have the capabilities `S`, at a revision in `V`.
///
/// A method that needs anything else does not compile. It is one pointer wide: clone it freely, and
/// call it from any number of tasks at once. The connection ends when the last clone is dropped, or
/// at [`close`](Self::close). An open [stream](Subscription) counts as a clone, and so keeps a child
/// process alive.
///
/// ```
/// use mcp_typestate::caps::{Prompts, Tools};
/// use mcp_typestate::{Client, Error, Has};
///
/// // This takes any client that has at least `Tools`.
/// async fn describe<S: Has<Tools>>(client: &Client<S>) -> Result<(), Error> {
///     println!("{} tools", client.tools_list().await?.len());
///     // Prompts are optional here, so they are checked at run time.
///     if let Ok(client) = client.try_with::<Prompts>() {
///         println!("{} prompts", client.prompts_list().await?.len());
///     }
///     Ok(())
/// }
/// ```
pub struct Client<S, V = DefaultRevisions> {
    handle: Arc<Handle>,
    proof: Invariant<(S, V)>,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// Checks for more capabilities, and returns a client whose type has them too. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If some are not advertised, not in the agreed revision, or not allowed.
    pub fn try_with<T: Provable<ServerSide, V>>(&self) -> Result<Client<(T, S), V>, Unproven> { // for several, pass a tuple
        self.handle.prove(&Requirement::of::<T>())?;
        // `T` goes first, so that the compiler finds it without looking inside a generic `S`.
        Ok(self.retyped())
    }

    /// Checks for the set `T`, and returns a client whose type has exactly that set. Nothing is sent.
    ///
    /// Use it where `T` or `S` is generic, as when a host hands a plugin the set that it declares. Like
    /// [`forget`](Self::forget), it takes nothing away for good.
    ///
    /// # Errors
    ///
    /// As [`try_with`](Self::try_with).
    pub fn try_as<T: Provable<ServerSide, V>>(&self) -> Result<Client<T, V>, Unproven> { // for several, pass a tuple
        self.handle.prove(&Requirement::of::<T>())?;
        Ok(self.retyped())
    }

    /// Checks that the agreed revision is in `W`, and returns a client whose type says so. If the
    /// session is later negotiated into another revision, that client's calls are refused.
    ///
    /// # Errors
    ///
    /// If it is not.
    pub fn try_revision<W: Revisions>(&self) -> Result<Client<S, W>, Unproven> {
        let client = self.with_revisions::<W>();
        client.handle.prove(&[])?;
        Ok(client)
    }

    /// A client whose type has the revisions `W`, which include all of `V`. So a pinned client can join a collection.
    pub fn widen<W: Revisions>(&self) -> Client<S, W> where V: Within<W> {
        self.with_revisions()
    }

    /// A client whose type has the era of the agreed revision, for a `match` with one arm for each. If the
    /// session is later negotiated into the other era, that client's calls are refused.
    pub fn era(&self) -> Era<Client<S, HandshakeRevisions>, Client<S, V2026_07_28>> where V: Within<DefaultRevisions> {
        if self.revision().has_handshake() { Era::Handshake(self.with_revisions()) } else { Era::Stateless(self.with_revisions()) }
    }

    /// A client whose type has fewer capabilities. This is free, and `try_with` can undo it: to take
    /// something away for good, use [`restrict`](Self::restrict).
    pub fn forget<T: SubsetOf<S>>(&self) -> Client<T, V> {
        self.retyped()
    }

    /// A client that may use only what both this one and `policy` allow. Nothing that is derived
    /// from it can use more.
    ///
    /// A tool that `policy` or the connection holds to a definition keeps the first definition that the
    /// new client has had, whatever is approved later. Under [`OnNew::Refuse`](crate::policy::OnNew),
    /// what `policy` leaves out of the present offer is not new.
    ///
    /// Before 2026-07-28, only the connection decides which of the server's requests are answered.
    /// Nothing is sent, so a prompt or a resource can be required only if the connection's own policy
    /// had it looked up.
    ///
    /// # Errors
    ///
    /// If `policy` is malformed, rules out a member of `S`, or requires what is not effective.
    /// [`forget`](Self::forget) first what the smaller client need not have.
    pub fn restrict(&self, policy: Policy) -> Result<Client<S, V>, Error> where S: CapabilitySet {
        Ok(Client::from_handle(self.handle.restricted(policy, Requirement::of::<S>())?))
    }

    /// The settings that the server advertised with an extension.
    ///
    /// # Errors
    ///
    /// If they do not have the extension's type.
    pub fn settings<X: Extension>(&self) -> Result<X::Settings, Error> where S: Has<X> {
        self.handle.prove(&Requirement::of::<X>())?;
        capabilities::settings(&self.record().server.capabilities, X::NAME)
            .map_err(|error| Error::invalid_reply(format_args!("the settings of `{}` are wrong: {error}", X::NAME)))
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// The tools that may be called, from every page, each as it was approved. This also re-checks them against the policy.
    pub fn tools_list(&self) -> Call<Vec<Tool>> where S: HasTools {
        requests::tools_list(&self.handle)
    }

    /// One page of [`tools_list`](Self::tools_list). Pass `None` for the first.
    pub fn tools_list_page(&self, cursor: Option<&str>) -> Call<ListToolsResult> where S: HasTools {
        requests::tools_list_page(&self.handle, cursor)
    }

    /// Calls a tool by name. `arguments` serialize as an object; pass `()` for none.
    ///
    /// A tool that fails still answers: see [`CallToolResult::failed`].
    pub fn tools_call(&self, name: impl AsRef<str>, arguments: impl CallArguments) -> Call<CallToolResult> where S: HasTools {
        Call::tool(&self.handle, ToolCall::new(name.as_ref(), &arguments))
    }

    /// Calls a tool of a contract, with checked arguments and a typed result. A tool that fails
    /// gives [`Error::ToolFailed`].
    pub fn call<T: TypedTool>(&self, tool: T) -> Call<T::Output> where S: HasTool<T> {
        Call::typed_tool(&self.handle, ToolCall::new(T::NAME, &tool), T::pinned_tool(), T::output)
    }

    /// The prompts that may be fetched, from every page.
    pub fn prompts_list(&self) -> Call<Vec<Prompt>> where S: HasPrompts {
        requests::prompts_list(&self.handle)
    }

    /// One page of [`prompts_list`](Self::prompts_list). Pass `None` for the first.
    pub fn prompts_list_page(&self, cursor: Option<&str>) -> Call<ListPromptsResult> where S: HasPrompts {
        requests::prompts_list_page(&self.handle, cursor)
    }

    /// Fetches a prompt. `arguments` serialize as an object; pass `()` for none. The protocol has only
    /// strings here, so a number or a boolean is sent as its text.
    pub fn prompts_get(&self, name: impl AsRef<str>, arguments: impl CallArguments) -> Call<GetPromptResult> where S: HasPrompts {
        requests::prompts_get(&self.handle, name.as_ref().to_owned(), serde_json::to_value(arguments), None)
    }

    /// The resources that may be read, from every page.
    pub fn resources_list(&self) -> Call<Vec<Resource>> where S: HasResources {
        requests::resources_list(&self.handle)
    }

    /// One page of [`resources_list`](Self::resources_list). Pass `None` for the first.
    pub fn resources_list_page(&self, cursor: Option<&str>) -> Call<ListResourcesResult> where S: HasResources {
        requests::resources_list_page(&self.handle, cursor)
    }

    /// The resource templates that could give a URI that may be read, from every page.
    pub fn resources_templates_list(&self) -> Call<Vec<ResourceTemplate>> where S: HasResources {
        requests::templates_list(&self.handle)
    }

    /// One page of [`resources_templates_list`](Self::resources_templates_list). Pass `None` for the first.
    pub fn resources_templates_list_page(&self, cursor: Option<&str>) -> Call<ListResourceTemplatesResult> where S: HasResources {
        requests::templates_list_page(&self.handle, cursor)
    }

    /// Reads a resource.
    pub fn resources_read(&self, uri: impl Into<String>) -> Call<ReadResourceResult> where S: HasResources {
        requests::resources_read(&self.handle, uri.into())
    }

    /// Follows the updates of a resource and of its parts, until the stream is dropped.
    pub fn resources_subscribe(&self, uri: impl Into<String>) -> Call<Subscription<ResourceUpdated>> where S: HasResourcesSubscribe {
        requests::resources_subscribe(&self.handle, uri.into())
    }

    /// Follows the changes of the list of tools. [`drift`](Self::drift) also says what changed.
    pub fn tools_list_changed(&self) -> Call<Subscription<ListChanged>> where S: HasToolsListChanged {
        requests::list_changed(&self.handle, Method::ToolsChanged)
    }

    /// Follows the changes of the list of prompts.
    pub fn prompts_list_changed(&self) -> Call<Subscription<ListChanged>> where S: HasPromptsListChanged {
        requests::list_changed(&self.handle, Method::PromptsChanged)
    }

    /// Follows the changes of the list of resources.
    pub fn resources_list_changed(&self) -> Call<Subscription<ListChanged>> where S: HasResourcesListChanged {
        requests::list_changed(&self.handle, Method::ResourcesChanged)
    }

    /// Suggests values for an argument of a prompt or of a resource template. For a template, the
    /// values that are given, and those that are returned, must lead to URIs that the policy allows.
    pub fn completion_complete(&self, params: CompleteParams) -> Call<Completion> where S: HasCompletions {
        requests::complete(&self.handle, params)
    }

    /// As [`completion_complete`](Self::completion_complete) for 2024-11-05, which has the method but
    /// no capability for it. Nothing says whether the server implements it.
    pub fn completion_complete_unadvertised(&self, params: CompleteParams) -> Call<Completion> where V: AllowsUnadvertisedCompletion {
        requests::complete(&self.handle, params)
    }

    /// Asks for log messages of this level and above, for every clone of this client.
    ///
    /// From 2026-07-28 nothing is sent now: the level goes with each later request.
    pub fn logging_set_level(&self, level: LogLevel) -> Call<()> where S: HasLogging {
        requests::set_level(&self.handle, level)
    }

    /// The server's log messages from now on. [`logging_set_level`](Self::logging_set_level) asks for them.
    pub fn logging_messages(&self) -> Subscription<LogMessage> where S: HasLogging {
        requests::logging_messages(&self.handle)
    }

    /// Checks that the server still answers. 2026-07-28 has no `ping`.
    pub fn ping(&self) -> Call<()> where V: AllowsPing {
        requests::ping(&self.handle)
    }

    /// The `elicitationId` of each URL elicitation that the server reports as done. Only 2025-11-25
    /// has this, and only for a client that has [`on_elicitation_url`](crate::client::ClientBuilder::on_elicitation_url).
    /// Ignore an id that you do not know, or have already seen.
    pub fn elicitation_complete(&self) -> Subscription<String> where V: AllowsElicitationComplete {
        requests::elicitation_complete(&self.handle)
    }

    /// Fetches a prompt of a contract, with checked arguments.
    pub fn prompt<P: TypedPrompt>(&self, prompt: P) -> Call<GetPromptResult> where S: HasPrompt<P> {
        requests::prompts_get(&self.handle, P::NAME.to_owned(), serde_json::to_value(prompt), P::pinned_tool())
    }

    /// Reads the resource whose URI a template of a contract gives for these values.
    ///
    /// A value with a `..` segment could lead out of the template, so outside a query it gives
    /// [`Error::InvalidCall`]. If that is meant, pass [`TypedTemplate::uri`] to [`resources_read`](Self::resources_read).
    pub fn read<T: TypedTemplate>(&self, template: T) -> Call<ReadResourceResult> where S: HasTemplate<T> {
        typed::read(&self.handle, T::NAME, serde_json::to_value(template), T::pinned_tool())
    }

    /// Calls a tool of a contract as a task, in the task system of the contract's revision.
    pub fn call_as_task<T: TypedTaskTool<System = M>, M: TaskSystem>(&self, tool: T) -> Call<TypedTask<T, M, S>> where S: HasTool<T> + HasTaskSystem<M> {
        Task::start(&self.handle, ToolCall::new(T::NAME, &tool), T::pinned_tool(), TypedTask::from)
    }

    /// Calls a tool as a task, in the task system `M`.
    ///
    /// Progress is reported only until the task exists. After that, see [`Task::updates`].
    ///
    /// ```
    /// # use mcp_typestate::caps::{TasksExtension, Tools};
    /// # async fn run(client: mcp_typestate::Client<(Tools, TasksExtension)>) -> Result<(), mcp_typestate::Error> {
    /// let task = client.tools_call_as_task::<TasksExtension>("research", serde_json::json!({"topic": "tides"})).await?;
    /// let report = task.result().timeout(std::time::Duration::from_secs(3600)).await?;
    /// # Ok(()) }
    /// ```
    pub fn tools_call_as_task<M: TaskSystem>( // name `M`: `TasksExtension`, or `TasksRequestsToolsCall` in 2025-11-25
        &self, name: impl AsRef<str>, arguments: impl CallArguments) -> Call<Task<M, S>> where S: HasTaskSystem<M> + HasTools {
        Task::start(&self.handle, ToolCall::new(name.as_ref(), &arguments), None, |task| task)
    }

    /// A task that was started earlier, by its [`id`](Task::id). Nothing is sent.
    pub fn task<M: TaskSystem>(&self, id: impl Into<String>) -> Task<M, S> where S: HasTaskSystem<M> {
        Task::with_id(&self.handle, id.into())
    }

    /// The server's tasks, from every page. Only 2025-11-25 has this.
    pub fn tasks_list(&self) -> Call<Vec<TaskState>> where S: HasTasksList {
        task::list(&self.handle)
    }

    /// Sends an extension's request.
    pub fn request<R: ExtensionRequest>(&self, request: R) -> Call<R::Result> where R::Capability: ProvenIn<S> {
        let (method, needs, params) = (R::METHOD.as_str(), Requirement::of::<R::Capability>(), extension::params(&request));
        Call::new(&self.handle, method, move |mut operation| async move {
            let params = params.map_err(Error::InvalidCall)?;
            let (_, reply) = operation.call_for_text(&Message::Extension(method, &needs), &params).await?;
            extension::parse(&reply).map_err(Error::invalid_reply)
        })
    }

    /// Sends an extension's notification.
    pub fn notify<N: ExtensionNotification>(&self, notification: N) -> Call<()> where N::Capability: ProvenIn<S> {
        requests::notify(&self.handle, N::METHOD.as_str(), Requirement::of::<N::Capability>(), extension::params(&notification))
    }

    /// Sends any request, with no help from the compiler. It is for proxies and for experiments.
    ///
    /// The capability, the revision and the policy are still checked, at run time, and listings are
    /// still filtered. A method that the specification does not have is sent only under a policy
    /// that restricts nothing. The handshake, notifications and `subscriptions/listen` belong to the
    /// library, and are refused. So is unsubscribing from a resource that a [`Subscription`] follows.
    pub fn request_raw(&self, method: &str, params: serde_json::Value) -> Call<serde_json::Value> {
        raw::request(&self.handle, method, params)
    }
}

impl<S, V> Client<S, V> {
    /// Ends the connection, for every clone, and waits until a child process and all that it started
    /// are gone. Calls that are waiting fail.
    pub async fn close(self) {
        self.handle.access.link.close(true).await;
    }

    /// `connector` must have been narrowed to `S`, and have agreed a revision in `V`.
    pub(super) fn connected(connector: &Connector) -> Self
    where
        V: Revisions,
    {
        Client::from_handle(Handle::new(connector, RevisionRange::of::<V>()))
    }

    /// The caller has checked `S` and `V` against this handle.
    fn from_handle(handle: Arc<Handle>) -> Self {
        Client { handle, proof: PhantomData }
    }

    fn retyped<T>(&self) -> Client<T, V> {
        Client::from_handle(Arc::clone(&self.handle))
    }

    /// The gate refuses the new client's calls while the agreed revision is not in `W`.
    fn with_revisions<W: Revisions>(&self) -> Client<S, W> {
        Client::from_handle(self.handle.with_revisions(RevisionRange::of::<W>()))
    }
}

/// The same as [`widen`](Client::widen). The compiler suggests it where the two types are mixed up.
impl<S, V: Pin + Within<DefaultRevisions>> From<Client<S, V>> for Client<S> {
    fn from(pinned: Client<S, V>) -> Self {
        pinned.widen()
    }
}

impl<S, V> Clone for Client<S, V> {
    fn clone(&self) -> Self {
        self.retyped()
    }
}

impl<S, V> fmt::Debug for Client<S, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let record = self.record();
        f.debug_struct("Client")
            .field("server", &record.server.name)
            .field("revision", &self.revision())
            .field("effective", &record.decision.effective)
            .finish_non_exhaustive()
    }
}

aliases! {
    CallArguments<> = [Serialize] {
        message = "`{Self}` cannot be the arguments of a call",
        label = "add `#[derive(serde::Serialize)]` to it, or pass `serde_json::json!({{..}})`",
    }
}

/// A tool's name and its arguments as JSON text, in one allocation.
struct ToolCall {
    /// The arguments, and after them the name.
    text: String,
    name_start: usize,
}

impl ToolCall {
    fn new(name: &str, arguments: &impl Serialize) -> Result<Self, Error> {
        ToolCall::write(name, &|bytes| serde_json::to_writer(bytes, arguments))
    }

    /// The part of [`new`](Self::new) that is not generic, and so is compiled once.
    fn write(name: &str, arguments: &dyn Fn(&mut Vec<u8>) -> serde_json::Result<()>) -> Result<Self, Error> {
        let mut bytes = Vec::with_capacity(256);
        arguments(&mut bytes)
            .map_err(|error| Error::InvalidCall(format!("the arguments are not JSON: {error}")))?;
        match bytes.as_slice() {
            b"null" => drop(bytes.splice(.., *b"{}")),
            [b'{', ..] => {}
            _ => {
                let remedy = "the arguments must be an object: a struct, a map or `json!({..})`";
                return Err(Error::InvalidCall(remedy.to_owned()));
            }
        }
        let text = String::from_utf8(bytes).unwrap_or_default();
        Ok(ToolCall { name_start: text.len(), text: text + name })
    }

    fn message(&self, pin: Option<&'static PinnedTool>, task: Option<TaskSystemKind>) -> Message<'_> {
        let (arguments, name) = self.text.split_at(self.name_start);
        Message::Tool { name, arguments: Some(arguments), pin, task }
    }
}
