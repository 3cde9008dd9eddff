//! The traits that `contract!` implements. They exist without the `contract` feature too, so that a
//! library can be generic over contracts without building the macro.

#[cfg(feature = "contract")]
pub(crate) mod support;
pub(crate) mod uri;

use serde::Serialize;

use crate::capability::membership::ChildOf;
use crate::caps::{Prompts, Resources, Tools};
use crate::protocol::CallToolResult;
use crate::revision::Pin;
use crate::{Capability, CapabilitySet, Has, Policy, Provable, ServerSide};

/// A server's lock file as a type: the set of its approved capabilities, tools, prompts and resource
/// templates. `contract!` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a contract",
    label = "use the `Contract` type of a module that `contract!` generated"
)]
pub trait Contract: CapabilitySet + Provable<ServerSide, Self::Revision> {
    /// The revision that the lock file pins.
    type Revision: Pin;

    /// The lock file's [`policy`](crate::Lock::policy).
    fn policy() -> Policy;
}

/// The arguments of one tool of a contract. `contract!` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool of a contract",
    label = "pass a tool's struct from a module that `contract!` generated, by value: `.clone()` one behind a `&`",
    note = "call by name with `tools_call`; for a contract's prompt use `prompt`, and for its template `read`"
)]
pub trait TypedTool: Capability + Has<Self> + ChildOf<Tools> + Serialize {
    /// What a successful call gives: a type made from the tool's output schema, or else the whole
    /// [`CallToolResult`].
    type Output: Send + 'static;

    #[doc(hidden)]
    fn output(result: CallToolResult) -> Result<Self::Output, serde_json::Error>;
}

/// A tool of a contract that can run as a task. `contract!` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool that its lock file lets run as a task",
    label = "use `call` in place of `call_as_task`",
    note = "in 2025-11-25 the tool needs `execution.taskSupport`, and from 2026-07-28 the lock file must approve the tasks extension"
)]
pub trait TypedTaskTool: TypedTool {
    /// The task system of the revision that the lock file pins: [`TasksRequestsToolsCall`] or [`TasksExtension`].
    ///
    /// [`TasksRequestsToolsCall`]: crate::caps::TasksRequestsToolsCall
    /// [`TasksExtension`]: crate::caps::TasksExtension
    type System: Capability;
}

/// The arguments of one prompt of a contract. `contract!` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a prompt of a contract",
    label = "pass a struct from the `prompts` of a module that `contract!` generated, by value, or fetch by name with `prompts_get`"
)]
pub trait TypedPrompt: Capability + Has<Self> + ChildOf<Prompts> + Serialize {}

/// The variables of one resource template of a contract. `contract!` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a resource template of a contract",
    label = "pass a struct from the `templates` of a module that `contract!` generated, by value, or read a URI with `resources_read`"
)]
pub trait TypedTemplate: Capability + Has<Self> + ChildOf<Resources> + Serialize {
    /// The template, expanded with these values, each of them percent-encoded.
    fn uri(&self) -> String {
        // A struct of strings always serializes.
        uri::expand(Self::NAME, &serde_json::to_value(self).unwrap_or_default())
    }
}
