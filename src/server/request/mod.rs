//! One request while it runs. Each message that its handler causes gets its permit here.

mod client;
mod era;
mod hook;
mod params;
mod reply;
mod reporting;
mod rounds;
mod sending;
mod task;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use client::NegotiatedClient;
pub(crate) use era::Era;
pub(crate) use hook::{Hook, Running};
pub use hook::{Invocation, Next, Outcome};
pub(crate) use params::{Meta, Params, ParsedRequest, parse_log_level, parse_meta, required_string};
pub(crate) use reply::{Reply, encode, encode_tool_result, within_budget};
pub(crate) use reporting::Reporting;
pub(crate) use rounds::{InputRounds, parse_input_responses};
pub use sending::Sending;
pub(crate) use task::{TaskEvent, TaskEvents, TaskLink, with_related_task};

use super::config::Config;
use super::error::HandlerError;
use super::input::{Input, InputError, Inputs, PendingAnswer, Question};
use crate::capability::revision::RevisionRange;
use crate::connection::{IncomingRequest, Outbox};
use crate::json::string_value;
use crate::negotiation::{HandlerPermit, Message, ReceivePermit, Requirement, SendPermit, TaskSystemKind};
use crate::protocol::method::Method;
use crate::protocol::{LogMessage, Object, Progress, RawJson, RpcError};
use crate::sync::lock;

/// A task adds no notification to its session's queue that would take it past this size. Nobody may be
/// reading that queue, and an HTTP session ends if too much is left in it.
const MAX_QUEUED_TASK_BYTES: usize = 32 << 10;

/// A request that the gate has admitted. Each `Context` of its handler shares it.
pub(crate) struct Request {
    pub permit: ReceivePermit,
    pub config: Arc<Config>,
    pub hook: Option<Arc<Hook>>,
    pub client: Arc<NegotiatedClient>,
    pub incoming: Arc<IncomingRequest>,
    pub transport: TransportInfo,
    /// `None` for an extension's request.
    pub method: Option<Method>,
    /// All of its parameters, as JSON text.
    pub json: String,
    /// Whether it has the `inputResponses` or the `requestState` of an earlier round.
    pub is_retry: bool,
    pub reporting: Reporting,
    /// Made on first use, since most requests ask for nothing.
    pub inputs: OnceLock<Box<Mutex<Inputs>>>,
    /// Set before the handler runs, for a call that is to become a task.
    pub task: OnceLock<Box<TaskLink>>,
}

/// What the transport knows about the sender of a message.
#[derive(Clone, Default)]
pub(crate) struct TransportInfo {
    /// The name under which the sender was authenticated.
    pub caller: Option<Arc<str>>,
    /// Whether the reply is all that can be sent for a request, as to an HTTP client that accepts only JSON.
    pub is_reply_only: bool,
    #[cfg(feature = "http-server")]
    pub http_extensions: Option<Arc<http::Extensions>>,
}

impl Request {
    /// Parses the parameters again. Few requests need that, so they are not kept parsed.
    pub(crate) fn params(&self) -> Params<'_> {
        Params::parse(&self.json).unwrap_or_default()
    }

    /// The name or the URI that the request is about.
    pub(crate) fn item(&self) -> Cow<'_, str> {
        let params = self.params();
        let item = if self.method == Some(Method::ResourcesRead) { params.uri } else { params.name };
        item.and_then(string_value).unwrap_or_default()
    }

    pub(crate) fn meta(&self) -> Object {
        parse_meta(&self.json)
    }

    pub(crate) fn inputs(&self) -> &Mutex<Inputs> {
        self.inputs.get_or_init(Box::default)
    }

    pub(crate) fn task(&self) -> Option<&TaskLink> {
        self.task.get().map(Box::as_ref)
    }

    /// Asks the gate whether a handler may run that works in `revisions` and uses `needs` of the client.
    pub(crate) fn permit_handler(
        &self,
        revisions: RevisionRange,
        needs: &[Requirement],
    ) -> Result<HandlerPermit, RpcError> {
        let permit = self.client.gate().run_handler(&self.permit, revisions, needs);
        permit.map_err(|denied| self.client.error_for_denial(self.method.map_or("", Method::name), denied))
    }

    /// Asks the client for input. `sub_flags` are the client's capabilities that `params` use.
    pub(crate) fn ask(
        &self,
        key: &str,
        method: Method,
        params: RawJson,
        sub_flags: [Option<&'static str>; 2],
    ) -> Input<RawJson> {
        if !self.method.is_some_and(Method::may_require_input) {
            return Input::unaskable(
                "only a tool, a prompt or a resource that is being read can ask for input",
            );
        }
        match self.client.permit_sending(Message::Input { method, sub_flags }) {
            Ok(permit) => lock(self.inputs()).ask(key, Question { permit, params }),
            Err(reason) => Input::unaskable(reason),
        }
    }

    pub(crate) fn ping(self: &Arc<Self>) -> Sending<Result<(), InputError>> {
        let request = Arc::clone(self);
        Sending(Box::pin(async move {
            let permit =
                request.client.permit_sending(Message::Plain(Method::Ping)).map_err(InputError::Unaskable)?;
            request
                .transport
                .require_stream("for a ping")
                .map_err(|error| InputError::Unaskable(error.message))?;
            let timeout = request.config.settings.input_timeout;
            PendingAnswer::send(&request.incoming, &permit, "{}", timeout).wait().await.map(drop)
        }))
    }

    pub(crate) fn progress(self: &Arc<Self>, report: Progress) -> Sending {
        self.notify(Method::Progress, |request| {
            if let (Some(task), Some(message)) = (request.task(), &report.message) {
                task.set_message(message.clone());
            }
            request.reporting.progress_params(report, request.client.revision)
        })
    }

    pub(crate) fn log(self: &Arc<Self>, message: LogMessage) -> Sending {
        self.notify(Method::Log, move |request| request.reporting.log_params(&message, &request.client.era))
    }

    /// `needs` is the extension that the client must have. `params` is JSON text, or why there is none.
    pub(crate) fn notify_extension(
        self: &Arc<Self>,
        method: &'static str,
        needs: Vec<Requirement>,
        params: Result<String, String>,
    ) -> Sending<Result<(), HandlerError>> {
        let request = Arc::clone(self);
        Sending(Box::pin(async move {
            let permit = request
                .client
                .permit_sending(Message::Extension(method, &needs))
                .map_err(HandlerError::msg)?;
            let params = params.map_err(HandlerError::msg)?;
            request.wait_for_room().await;
            request.send_notification(&permit, &params);
            Ok(())
        }))
    }

    /// Unlike the other notifications, this one may be sent after the request has ended.
    pub(crate) fn elicitation_complete(&self, id: &str) {
        if let Some(permit) = self.client.permit_notification(Method::ElicitationComplete) {
            self.lasting_outbox().notify_coalesced(&permit, |params| _ = params.value("elicitationId", id));
        }
    }

    /// Sends a notification about this request's task to the session that started it, unless that
    /// session is not reading.
    pub(crate) fn notify_session(&self, permit: &SendPermit<'_>, params: &str) {
        let outbox = self.lasting_outbox();
        if outbox.queued_bytes() + params.len() <= MAX_QUEUED_TASK_BYTES {
            outbox.notify(permit, |members| _ = members.merge(params));
        }
    }

    /// Where to put a notification that may be sent after the request has ended.
    fn lasting_outbox(&self) -> &Outbox {
        if self.transport.is_reply_only { &self.incoming.peer.outbox } else { self.incoming.live_outbox() }
    }

    /// Waits for room in the outbox, and then sends a notification unless `params` returns `None`.
    fn notify(
        self: &Arc<Self>,
        method: Method,
        params: impl FnOnce(&Self) -> Option<String> + Send + 'static,
    ) -> Sending {
        let request = Arc::clone(self);
        Sending(Box::pin(async move {
            request.wait_for_room().await;
            if let (Some(params), Some(permit)) =
                (params(&request), request.client.permit_notification(method))
            {
                request.send_notification(&permit, &params);
            }
        }))
    }

    async fn wait_for_room(&self) {
        // A task goes on whether or not its client reads.
        if self.task().and_then(TaskLink::id).is_none() {
            self.incoming.outbox.wait_for_room().await;
        }
        // Yields now and then, so that a handler that notifies in a loop cannot starve the connection.
        tokio::task::coop::consume_budget().await;
    }

    /// Does nothing once the request has been answered or cancelled, or if only its reply can be sent.
    /// A task notifies until it ends in 2025-11-25, and not at all with the extension.
    fn send_notification(&self, permit: &SendPermit<'_>, params: &str) {
        if let Some((task, id)) = self.task().and_then(|task| Some((task, task.id()?))) {
            if TaskSystemKind::of(self.client.revision) == TaskSystemKind::Core
                && !task.has_ended()
                && let Ok(params) = with_related_task(params, id)
            {
                self.notify_session(permit, &params);
            }
        } else if !self.incoming.is_finished() && !self.transport.is_reply_only {
            self.incoming.outbox.notify(permit, |members| _ = members.merge(params));
        }
    }
}

impl TransportInfo {
    pub(crate) fn with_caller(caller: String) -> Self {
        TransportInfo { caller: Some(caller.into()), ..TransportInfo::default() }
    }

    /// Fails unless messages can be sent before the reply. `purpose` says what they are needed for.
    pub(crate) fn require_stream(&self, purpose: &str) -> Result<(), RpcError> {
        if !self.is_reply_only {
            return Ok(());
        }
        let message = format_args!(
            "this request needs an event stream {purpose}; send `Accept: application/json, text/event-stream`"
        );
        Err(RpcError::new(RpcError::INVALID_REQUEST, message))
    }
}
