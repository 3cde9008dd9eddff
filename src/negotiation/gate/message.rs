//! Describes a message to the gate.

use crate::capability::marker::PinnedTool;
use crate::negotiation::{ItemKind, Requirement};
use crate::protocol::method::Method;
use crate::protocol::{CompleteParams, Reference, SubscriptionFilter};
use crate::revision::Revision;

/// A request or a notification that we want to send, with every parameter that the gate judges.
///
/// The outbox writes these parameters from the permit, so what is sent is what was judged.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Message<'a> {
    /// A method of the specification that has no parameter to judge.
    Plain(Method),
    /// `tools/call`.
    Tool {
        name: &'a str,
        /// JSON text.
        arguments: Option<&'a str>,
        /// The definition from which a contract's type was generated.
        pin: Option<&'static PinnedTool>,
        /// Set to run the tool as a task.
        task: Option<TaskSystemKind>,
    },
    /// `prompts/get`. The arguments are JSON text.
    Prompt { name: &'a str, arguments: Option<&'a str>, pin: Option<&'static PinnedTool> },
    /// `resources/read` of a URI that a contract's type has made from this `uriTemplate`.
    Template { template: &'a str, uri: &'a str, pin: Option<&'static PinnedTool> },
    /// `resources/read`, `resources/subscribe` or `resources/unsubscribe`, with its URI.
    Resource(Method, &'a str),
    /// `completion/complete`.
    Complete(&'a CompleteParams),
    /// `subscriptions/listen`.
    Listen(&'a SubscriptionFilter),
    /// A request about one task.
    Task { method: Method, id: &'a str, system: TaskSystemKind },
    /// A server's request for sampling, elicitation or roots, with the client's sub-flags that its parameters use.
    Input { method: Method, sub_flags: [Option<&'static str>; 2] },
    /// An extension's request or notification, with the capabilities that its receiver must have.
    Extension(&'static str, &'a [Requirement]),
    /// A raw request whose method is not in the specification.
    Unknown(&'a str),
}

/// A request or a notification that the peer has sent.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Received<'a> {
    Core(Method),
    /// An extension's message, with the capabilities that we must have advertised for it.
    Extension(&'a [Requirement]),
}

/// The method of a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum MethodName<'a> {
    Core(Method),
    Extension(&'static str),
    Unknown(&'a str),
}

/// One of the two ways to run a tool as a task.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum TaskSystemKind {
    /// The `tasks` capability of 2025-11-25.
    Core,
    /// The tasks extension, from 2026-07-28.
    Extension,
}

impl<'a> Message<'a> {
    pub(crate) fn method(self) -> MethodName<'a> {
        MethodName::Core(match self {
            Message::Plain(method)
            | Message::Resource(method, _)
            | Message::Task { method, .. }
            | Message::Input { method, .. } => method,
            Message::Tool { .. } => Method::ToolsCall,
            Message::Prompt { .. } => Method::PromptsGet,
            Message::Template { .. } => Method::ResourcesRead,
            Message::Complete(_) => Method::Complete,
            Message::Listen(_) => Method::Listen,
            Message::Extension(name, _) => return MethodName::Extension(name),
            Message::Unknown(name) => return MethodName::Unknown(name),
        })
    }

    /// The name, URI or id of the item that the message is about.
    pub(crate) fn item(self) -> Option<&'a str> {
        match self {
            Message::Tool { name: item, .. }
            | Message::Prompt { name: item, .. }
            | Message::Template { uri: item, .. }
            | Message::Resource(_, item)
            | Message::Task { id: item, .. } => Some(item),
            _ => None,
        }
    }

    /// The tool or the prompt that the message runs.
    pub(crate) fn called_item(self) -> Option<(ItemKind, &'a str)> {
        match self {
            Message::Tool { name, .. } => Some((ItemKind::Tool, name)),
            Message::Prompt { name, .. } => Some((ItemKind::Prompt, name)),
            _ => None,
        }
    }

    /// The list in which the gate looks up this message's item.
    pub(crate) fn list(self) -> Option<ItemKind> {
        match self {
            Message::Tool { .. } => Some(ItemKind::Tool),
            Message::Prompt { .. }
            | Message::Complete(CompleteParams { reference: Reference::Prompt { .. }, .. }) => {
                Some(ItemKind::Prompt)
            }
            Message::Template { .. } | Message::Resource(..) | Message::Complete(_) => {
                Some(ItemKind::Template)
            }
            _ => None,
        }
    }

    /// The definition from which a contract's type was generated, if the message comes from one.
    pub(crate) fn pin(self) -> Option<&'static PinnedTool> {
        match self {
            Message::Tool { pin, .. } | Message::Prompt { pin, .. } | Message::Template { pin, .. } => pin,
            _ => None,
        }
    }

    /// The task system that this message uses, if it has to do with a task.
    pub(crate) fn task_system(self) -> Option<TaskSystemKind> {
        match self {
            Message::Tool { task, .. } => task,
            Message::Task { system, .. } => Some(system),
            Message::Listen(filter) => filter.task_ids.is_some().then_some(TaskSystemKind::Extension),
            _ => None,
        }
    }

    /// Whether it is sent even while `OnNew::Refuse` blocks every other call. Requests for the lists
    /// that the record holds are, so that we can detect when the server is acceptable again.
    pub(crate) fn is_exempt_from_refusal(self) -> bool {
        matches!(self, Message::Plain(Method::ToolsList | Method::PromptsList))
    }
}

impl<'a> MethodName<'a> {
    pub(crate) fn as_str(self) -> &'a str {
        match self {
            MethodName::Core(method) => method.name(),
            MethodName::Extension(name) | MethodName::Unknown(name) => name,
        }
    }

    pub(crate) fn core(self) -> Option<Method> {
        if let MethodName::Core(method) = self { Some(method) } else { None }
    }
}

impl TaskSystemKind {
    /// The system that `revision` has, if it has any.
    pub(crate) fn of(revision: Revision) -> Self {
        if Method::TasksUpdate.exists_in(revision) { TaskSystemKind::Extension } else { TaskSystemKind::Core }
    }
}
