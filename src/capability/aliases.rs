//! Bounds that mean the same as a `Has` or a `Before`, with a message that fits one group of methods.
//!
//! A compiler message must be a literal on a trait, so each message needs a trait of its own.

use super::Sealed;
use super::caps::{Logging, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged};
pub use super::known::KnownSet;
use super::marker::Capability;
use super::membership::Has;
#[doc(hidden)]
pub use super::provable::Members;
use super::revision::{Before, Revisions, Since, V2025_03_26, V2025_11_25, V2026_07_28};
pub use super::wire_name::{Absent, FoundIn, ProvenIn};

macro_rules! aliases {
    ($($name:ident $(<$marker:ident>)? = [$($bound:tt)*] { $($message:tt)* })*) => {$(
        #[doc = concat!("The same as `", stringify!($($bound)*), "`.")]
        #[diagnostic::on_unimplemented($($message)*)]
        pub trait $name $(<$marker: Capability>)?: $($bound)* {}

        #[diagnostic::do_not_recommend]
        impl<T: $($bound)* $(, $marker: Capability)?> $name $(<$marker>)? for T {}
    )*};
}

aliases! {
    HasTool<X> = [Has<X>] {
        message = "the tool `{X}` has not been proven here",
        label = "needs `{X}`",
        note = "if the set lacks `{X}`, add it, or check at run time with `.try_with::<{X}>()`",
        note = "with a generic set `S`, require `Has<{X}>`, check with `.try_as::<{X}>()`, or write a union in the order `({X}, S)`",
    }
    HasPrompt<X> = [Has<X>] {
        message = "the prompt `{X}` has not been proven here",
        label = "needs `{X}`",
        note = "if the set lacks `{X}`, add it, or check at run time with `.try_with::<{X}>()`",
        note = "with a generic set `S`, require `Has<{X}>`, check with `.try_as::<{X}>()`, or write a union in the order `({X}, S)`",
    }
    HasTemplate<X> = [Has<X>] {
        message = "the resource template `{X}` has not been proven here",
        label = "needs `{X}`",
        note = "if the set lacks `{X}`, add it, or check at run time with `.try_with::<{X}>()`",
        note = "with a generic set `S`, require `Has<{X}>`, check with `.try_as::<{X}>()`, or write a union in the order `({X}, S)`",
    }
    HasTaskSystem<X> = [Has<X>] {
        message = "the server's task system `{X}` has not been proven here",
        label = "needs `{X}`",
        note = "`TasksRequestsToolsCall` is `tasks.requests.tools.call` (2025-11-25), and `TasksExtension` is `extensions.io.modelcontextprotocol/tasks`",
        note = "if the set lacks `{X}`, add it, or check at run time with `.try_with::<{X}>()`",
        note = "with a generic set `S`, require `Has<{X}>`, check with `.try_as::<{X}>()`, or write a union in the order `({X}, S)`",
    }
    // The tasks extension always includes cancelling, so `X` can only be missing when it is `tasks.cancel`.
    CancelsTasks<X> = [Has<X>] {
        message = "the server's `tasks.cancel` capability has not been proven here",
        label = "needs `{X}`",
        note = "add `{X}` to the set of the client that makes this task, or check that client first with `.try_with::<{X}>()`",
    }

    // For `ServerHandle`. Its set is what the server itself advertises, and it has no `try_with`, so these
    // messages suggest a different remedy.
    AnnouncesLogging = [Has<Logging>] {
        message = "this handle does not advertise the `logging` capability",
        label = "needs `Logging`",
        note = "add `Logging` to the set that is given to `ServerBuilder::handle` (in generic code, require `Has<Logging>`)",
    }
    AnnouncesResourcesSubscribe = [Has<ResourcesSubscribe>] {
        message = "this handle does not advertise the `resources.subscribe` capability",
        label = "needs `ResourcesSubscribe`",
        note = "add `ResourcesSubscribe` to the set that is given to `ServerBuilder::handle` (in generic code, require `Has<ResourcesSubscribe>`)",
    }
    AnnouncesToolsListChanged = [Has<ToolsListChanged>] {
        message = "this handle does not advertise the `tools.listChanged` capability",
        label = "needs `ToolsListChanged`",
        note = "add `ToolsListChanged` to the set that is given to `ServerBuilder::handle` (in generic code, require `Has<ToolsListChanged>`)",
    }
    AnnouncesPromptsListChanged = [Has<PromptsListChanged>] {
        message = "this handle does not advertise the `prompts.listChanged` capability",
        label = "needs `PromptsListChanged`",
        note = "add `PromptsListChanged` to the set that is given to `ServerBuilder::handle` (in generic code, require `Has<PromptsListChanged>`)",
    }
    AnnouncesResourcesListChanged = [Has<ResourcesListChanged>] {
        message = "this handle does not advertise the `resources.listChanged` capability",
        label = "needs `ResourcesListChanged`",
        note = "add `ResourcesListChanged` to the set that is given to `ServerBuilder::handle` (in generic code, require `Has<ResourcesListChanged>`)",
    }

    AllowsPing = [Before<V2026_07_28>] {
        message = "2026-07-28 has no `ping`, and this session may be in that revision",
        label = "pin `HandshakeRevisions`, or check at run time with `.try_revision::<HandshakeRevisions>()`",
    }
    AllowsUnadvertisedCompletion = [Before<V2025_03_26>] {
        message = "after 2024-11-05, `completion/complete` needs the server's `completions` capability",
        label = "use `completion_complete`, or check at run time with `.try_revision::<V2024_11_05>()`",
    }
    AllowsUnadvertisedContext = [Before<V2025_11_25>] {
        message = "from 2025-11-25, `includeContext` needs the client's `sampling.context` capability",
        label = "use `include_context`, or check the context with `.try_revision::<Between<V2024_11_05, V2025_06_18>>()`",
    }
    // No `Since` bound is needed: `elicitation.url` is already proven, so the revision is at least 2025-11-25.
    AllowsUrlFollowUp = [Before<V2026_07_28>] {
        message = "2026-07-28 removed this part of `elicitation.url`, and this session may be in that revision",
        label = "pin `V2025_11_25`, or check at run time with `.try_revision::<V2025_11_25>()`",
        note = "`elicit_url` works in both revisions",
    }
    AllowsElicitationComplete = [Since<V2025_11_25> + Before<V2026_07_28>] {
        message = "only 2025-11-25 has `notifications/elicitation/complete`, and this session may be in another revision",
        label = "pin `V2025_11_25`, or check at run time with `.try_revision::<V2025_11_25>()`",
    }
}

/// This range has a revision with a task system: 2025-11-25, or a later one.
#[diagnostic::on_unimplemented(
    message = "there are no tasks before 2025-11-25, and this server may speak no revision that has them",
    label = "choose revisions that include 2025-11-25 or a later one, or add an ordinary tool"
)]
pub trait AllowsTasks: Revisions {}

#[diagnostic::do_not_recommend]
impl<V: Revisions> AllowsTasks for V where V::Newest: Since<V2025_11_25> {}

/// One of the library's own types. No other type can implement a trait that has this as a supertrait.
// If a trait had `Sealed` itself as its supertrait, the compiler's error would list every sealed type.
pub trait BuiltIn: Sealed {}

#[diagnostic::do_not_recommend]
impl<T: Sealed> BuiltIn for T {}
