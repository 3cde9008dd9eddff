//! The client's methods, named after the wire.
//!
//! Each states its bound and passes the work to code that is not generic, so the work is compiled once
//! however many sets a program has.

mod call;
#[cfg(feature = "validation")]
mod output_schemas;
mod raw;
mod requests;
mod task;
mod typed;

use serde::Serialize;

pub use call::Call;
pub use task::{Task, TaskSystem};
pub use typed::TypedTask;

use super::handle::Client;
use super::subscription::{ListChanged, Subscription};
use crate::capability::marker::PinnedTool;
use crate::caps::bounds::{
    AllowsElicitationComplete, AllowsPing, AllowsUnadvertisedCompletion, HasCompletions, HasLogging,
    HasPrompts, HasPromptsListChanged, HasResources, HasResourcesListChanged, HasResourcesSubscribe, HasTool,
    HasTools, HasToolsListChanged,
};
use crate::error::Error;
use crate::extension::{self, ExtensionNotification, ExtensionRequest};
use crate::negotiation::{Drift, Message, Record, Requirement, TaskSystemKind};
use crate::protocol::method::Method;
use crate::protocol::{
    CallToolResult, CompleteParams, Completion, GetPromptResult, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, LogLevel, LogMessage, Prompt,
    ReadResourceResult, Resource, ResourceTemplate, ResourceUpdated, Tool,
};
use crate::{Has, TypedTool};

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
    pub fn tools_call(&self, name: impl AsRef<str>, arguments: impl Serialize) -> Call<CallToolResult> where S: HasTools {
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
    pub fn prompts_get(&self, name: impl AsRef<str>, arguments: impl Serialize) -> Call<GetPromptResult> where S: HasPrompts {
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

    /// Sends an extension's request.
    pub fn request<R: ExtensionRequest>(&self, request: R) -> Call<R::Result> where S: Has<R::Capability> {
        let (method, needs, params) = (R::METHOD.as_str(), Requirement::of::<R::Capability>(), extension::params(&request));
        Call::new(&self.handle, method, move |mut operation| async move {
            let params = params.map_err(Error::InvalidCall)?;
            let (_, reply) = operation.call_for_text(Message::Extension(method, &needs), &params).await?;
            extension::parse(&reply).map_err(Error::invalid_reply)
        })
    }

    /// Sends an extension's notification.
    pub fn notify<N: ExtensionNotification>(&self, notification: N) -> Call<()> where S: Has<N::Capability> {
        requests::notify(&self.handle, N::METHOD.as_str(), Requirement::of::<N::Capability>(), extension::params(&notification))
    }

    /// How the server changes from now on: tools and prompts that appear, go or differ, whether the
    /// policy lets them be used or not.
    ///
    /// While this is open, a list is read again as soon as the server says that it changed, at most
    /// once a second. Otherwise that waits for the next call that depends on it. A change is reported
    /// when it is seen. If it is approved afterwards, it is reported again as usable.
    pub fn drift(&self) -> Subscription<Drift> {
        requests::drift(&self.handle)
    }

    /// Reads the server's lists again now, and returns what changed. This is for a server that
    /// changes without notice.
    pub fn recheck(&self) -> Call<Vec<Drift>> {
        requests::recheck(&self.handle)
    }

    /// Lists the prompts and resource templates, and returns a copy of the [`record`](Self::record) that has
    /// their definitions and the instructions too, whether the policy allows them or not.
    /// [`Lock::new`](crate::Lock::new) pins them all from such a record.
    pub fn survey(&self) -> Call<Record> {
        requests::survey(&self.handle)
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
