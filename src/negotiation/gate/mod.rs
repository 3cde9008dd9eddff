//! The one gate that every message passes.
//!
//! The gate returns a permit, which no other code can construct. The outbox takes no request or
//! notification without a [`SendPermit`], and no handler of the application runs without a
//! [`HandlerPermit`]. So code that forgets to ask the gate does not compile.

mod message;

use std::sync::Arc;

pub(crate) use message::{Message, MethodName, Received, TaskSystemKind};

use super::{Effective, ItemKind, NegotiationError, Reason, Record, Refusal, Requirement, Scope};
use crate::capability::marker::PinnedTool;
use crate::capability::revision::RevisionRange;
use crate::caps::{ClientTasksExtension, Tasks, TasksExtension, TasksRequestsToolsCall};
use crate::policy::Definition;
use crate::protocol::method::Method;
use crate::protocol::{SubscriptionFilter, TaskSupport, Tool};
use crate::revision::Revision;
use crate::{Capability, Role};

/// Decides whether a message may be sent or acted on, for one side of one negotiation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gate<'a> {
    record: &'a Arc<Record>,
    phase: Phase,
    /// The limits of the client handle that makes the call. `None` for a server, and for the
    /// requests that a client's session makes for itself.
    scope: Option<&'a Scope>,
}

/// The state of a negotiation. A server's is always [`Open`](Phase::Open).
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// The handshake is not finished. Only its own requests are sent, and no handler runs.
    Handshake,
    Open,
    /// The server was refused, so no handler runs. The application may still try a smaller set.
    Refused,
    /// The server no longer keeps to this negotiation. Nothing is sent until there is a new one.
    Expired,
}

/// Allows one message to be sent.
#[derive(Debug, Clone)]
pub(crate) struct SendPermit<'a> {
    message: Message<'a>,
    revision: Revision,
    is_handshake: bool,
}

/// Allows the library to act on a message that the peer sent.
#[derive(Debug)]
pub(crate) struct ReceivePermit(());

/// Allows one of the application's handlers to run.
#[derive(Debug)]
pub(crate) struct HandlerPermit(());

/// Why the gate gave no permit.
#[derive(Debug)]
pub(crate) enum Denied {
    /// The method, or something that the message names or uses, is not effective.
    Refused(Refusal),
    /// The client lacks what the server requires of every client, or what the handler needs.
    Unmet(Vec<Refusal>),
    /// The server offers something new or changed, and a policy says `OnNew::Refuse`.
    Unexpected(NegotiationError),
    /// The negotiation is not in a [`Phase`] that allows this.
    NotOpen,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(record: &'a Arc<Record>, phase: Phase, scope: Option<&'a Scope>) -> Self {
        Gate { record, phase, scope }
    }

    /// What may be shown or proven, through the same handle.
    pub(crate) fn effective(self) -> Effective<'a> {
        self.scope.map_or_else(|| Effective::of(self.record), |scope| scope.effective(self.record))
    }

    /// Permits `initialize` or `server/discover`, whichever `revision` has, if we accept that revision.
    pub(crate) fn send_handshake(self, revision: Revision) -> Result<SendPermit<'static>, Denied> {
        if self.phase != Phase::Handshake {
            return Err(Denied::NotOpen);
        }
        if !self.record.client.revisions.iter().any(|date| date == revision.as_str()) {
            return Err(Refusal::new(ItemKind::Revision, revision.as_str(), Reason::NotAllowed).into());
        }
        let method = if revision.has_handshake() { Method::Initialize } else { Method::Discover };
        Ok(SendPermit { message: Message::Plain(method), revision, is_handshake: true })
    }

    /// Permits a request or a notification of ours.
    pub(crate) fn send<'m>(self, message: Message<'m>) -> Result<SendPermit<'m>, Denied> {
        let (Some(revision), Phase::Open | Phase::Refused) = (self.record.decision.revision, self.phase)
        else {
            return Err(Denied::NotOpen);
        };
        if self.scope.is_some() && !message.is_exempt_from_refusal() {
            self.check_nothing_unexpected()?;
        }
        self.check_revision()?;
        if let Some(method) = message.method().core() {
            self.effective().method(method, self.record.role)?;
        }
        if let Some(system) = message.task_system() {
            self.check_task_system(system)?;
        }
        self.check_parameters(message)?;
        Ok(SendPermit { message, revision, is_handshake: false })
    }

    /// Permits acting on a request or a notification of the peer's.
    pub(crate) fn receive(self, message: Received<'_>) -> Result<ReceivePermit, Denied> {
        let (effective, role) = (self.effective(), self.record.role);
        // Nobody can have subscribed to a notification before the session is open, so one does no harm.
        let is_core_notification = matches!(message, Received::Core(method) if method.is_notification());
        let is_served = is_core_notification || matches!(self.phase, Phase::Open | Phase::Expired);
        if self.record.decision.revision.is_none() || !is_served {
            return Err(Denied::NotOpen);
        }
        self.check_revision()?;
        match message {
            Received::Core(method) => effective.method(method, role.opposite())?,
            Received::Extension(needs) => {
                needs.iter().try_for_each(|need| effective.requirement_of(role, need))?
            }
        }
        // Any client may learn what the server is, and so why it is refused.
        if role == Role::Server && !matches!(message, Received::Core(Method::Discover)) {
            let missing = &self.record.decision.missing;
            if !missing.is_empty() {
                return Err(Denied::Unmet(missing.clone()));
            }
        }
        Ok(ReceivePermit(()))
    }

    /// Permits a handler to run for a message that was [received](Self::receive). The handler runs
    /// only in `revisions`, and `needs` are the client's capabilities that it uses.
    pub(crate) fn run_handler(
        self,
        _received: &ReceivePermit,
        revisions: RevisionRange,
        needs: &[Requirement],
    ) -> Result<HandlerPermit, Denied> {
        let unmet = self.unmet_by_client(revisions, needs);
        if unmet.is_empty() { Ok(HandlerPermit(())) } else { Err(Denied::Unmet(unmet)) }
    }

    /// Why [`run_handler`](Self::run_handler) would refuse. A server hides such handlers from its lists.
    pub(crate) fn unmet_by_client(self, revisions: RevisionRange, needs: &[Requirement]) -> Vec<Refusal> {
        let effective = self.effective();
        match effective.revision(revisions) {
            Err(refusal) => vec![refusal],
            Ok(()) if needs.is_empty() => Vec::new(),
            Ok(()) => effective.unmet_by(Role::Client, needs),
        }
    }

    /// Whether the handle was made with `restrict`.
    pub(crate) fn is_restricted(self) -> bool {
        self.scope.is_some_and(Scope::is_restricted)
    }

    /// Fails if the session has been negotiated into a revision that the handle does not accept.
    pub(crate) fn check_revision(self) -> Result<(), Refusal> {
        self.scope.map_or(Ok(()), |scope| scope.check_revision(self.record))
    }

    /// Fails while the server offers something new or changed, if a policy says `OnNew::Refuse`.
    pub(crate) fn check_nothing_unexpected(self) -> Result<(), Denied> {
        let of_connection = Some(self.record).filter(|record| !record.decision.unexpected.is_empty());
        match of_connection.or_else(|| self.scope?.refusal()) {
            Some(record) => Err(Denied::Unexpected(NegotiationError { record: Arc::clone(record) })),
            None => Ok(()),
        }
    }

    fn check_parameters(self, message: Message<'_>) -> Result<(), Refusal> {
        let (effective, pin) = (self.effective(), message.pin().map(PinnedTool::definition));
        match message {
            // Described like this, its parameters would go out without being judged.
            Message::Plain(method) if method.has_gated_parameters() => {
                Err(Refusal::new(ItemKind::Method, method.name(), Reason::NotAllowed))
            }
            Message::Plain(_) | Message::Task { .. } => Ok(()),
            Message::Tool { name, arguments, task, .. } => {
                self.check_call(ItemKind::Tool, name, pin, arguments)?;
                self.check_task_support(name, pin, task)
            }
            Message::Prompt { name, arguments, .. } => {
                self.check_call(ItemKind::Prompt, name, pin, arguments)
            }
            Message::Template { template, uri, .. } => {
                effective.item(ItemKind::Template, template, pin).and_then(|()| effective.resource(uri))
            }
            Message::Resource(_, uri) => effective.resource(uri),
            Message::Complete(params) => effective.completion(params),
            Message::Listen(filter) => self.check_filter(filter),
            Message::Input { sub_flags, .. } => {
                sub_flags.into_iter().flatten().try_for_each(|flag| effective.capability(Role::Client, flag))
            }
            Message::Extension(_, needs) => needs.iter().try_for_each(|need| effective.requirement(need)),
            Message::Unknown(name) => effective.unknown_method(name),
        }
    }

    fn check_call(
        self,
        kind: ItemKind,
        name: &str,
        pin: Option<&Definition>,
        arguments: Option<&str>,
    ) -> Result<(), Refusal> {
        let effective = self.effective();
        effective.item(kind, name, pin)?;
        effective.pins(kind, name, pin).check_arguments(|rules| rules.check(arguments.unwrap_or("{}")))
    }

    fn check_task_system(self, system: TaskSystemKind) -> Result<(), Refusal> {
        let effective = self.effective();
        match system {
            TaskSystemKind::Core => effective.capability(Role::Server, Tasks::NAME),
            TaskSystemKind::Extension => {
                effective.capability(Role::Server, TasksExtension::NAME)?;
                // The client advertises its half only in the requests that use it.
                effective.allowed_by_policy(Role::Client, ClientTasksExtension::NAME)
            }
        }
    }

    /// In the core task system, each tool says whether it can or must be called as a task.
    fn check_task_support(
        self,
        name: &str,
        pin: Option<&Definition>,
        task: Option<TaskSystemKind>,
    ) -> Result<(), Refusal> {
        let support = |tool: &Tool| tool.execution.as_ref()?.task_support;
        let live = || self.record.listed.tool(name);
        let refuse = |detail| Err(Refusal::new(ItemKind::Tool, name, Reason::NotAdvertised).because(detail));
        if task == Some(TaskSystemKind::Core) {
            self.effective().capability(Role::Server, TasksRequestsToolsCall::NAME)?;
            let approved =
                self.effective().pins(ItemKind::Tool, name, pin).definitions().filter_map(Definition::get);
            if approved.chain(live()).any(|tool| matches!(support(tool), None | Some(TaskSupport::Forbidden)))
            {
                return refuse("it does not run as a task; use `tools_call`");
            }
        } else if self.record.decision.effective.contains(TasksRequestsToolsCall::NAME)
            && live().and_then(support) == Some(TaskSupport::Required)
        {
            return refuse("it runs only as a task; use `tools_call_as_task`");
        }
        Ok(())
    }

    /// The server must be able to send each notification that `filter` asks for.
    fn check_filter(self, filter: &SubscriptionFilter) -> Result<(), Refusal> {
        let effective = self.effective();
        let asked = [
            (filter.tools_list_changed.is_some(), Method::ToolsChanged),
            (filter.prompts_list_changed.is_some(), Method::PromptsChanged),
            (filter.resources_list_changed.is_some(), Method::ResourcesChanged),
            (filter.resource_subscriptions.is_some(), Method::ResourceUpdated),
        ];
        for (_, method) in asked.into_iter().filter(|(is_asked, _)| *is_asked) {
            effective.method(method, Role::Server)?;
        }
        filter.resource_subscriptions.iter().flatten().try_for_each(|uri| effective.resource(uri))
    }
}

impl<'a> SendPermit<'a> {
    pub(crate) fn message(&self) -> Message<'a> {
        self.message
    }

    /// The revision in which the message is sent.
    pub(crate) fn revision(&self) -> Revision {
        self.revision
    }

    /// Whether the message begins a new negotiation.
    pub(crate) fn is_handshake(&self) -> bool {
        self.is_handshake
    }
}

impl Denied {
    /// The first thing that was refused, if the denial is about one.
    pub(crate) fn into_refusal(self) -> Option<Refusal> {
        match self {
            Denied::Refused(refusal) => Some(refusal),
            Denied::Unmet(unmet) => unmet.into_iter().next(),
            Denied::Unexpected(_) | Denied::NotOpen => None,
        }
    }
}

impl From<Refusal> for Denied {
    fn from(refusal: Refusal) -> Self {
        Denied::Refused(refusal)
    }
}
