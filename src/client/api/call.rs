//! One call, from its future to its result: refresh the lists, send, and answer the server's questions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::error::Elapsed;

use super::ToolCall;
#[cfg(feature = "validation")]
use super::output_schemas::OutputSchemas;
use crate::capability::marker::PinnedTool;
use crate::client::catalog::{Catalog, Guard};
use crate::client::handle::Handle;
use crate::client::handlers::InputRound;
use crate::client::request::{Failure, Recovery, Retry, Sender, wrong_result_type};
use crate::client::subscription::{Feed, Topic};
use crate::error::Error;
use crate::json::ObjectWriter;
use crate::negotiation::{ItemKind, Message, Reason, Refusal};
use crate::protocol::method::Method;
use crate::protocol::{
    CallToolResult, InputRequest, InputRequiredResult, Progress, RawJson, ResultType, from_peer,
};
use crate::sync::BoxFuture;

/// How often one request waits for a list that has changed yet again. Some servers announce a change
/// with every listing. Waiting longer would gain nothing, since a server can also change a tool unannounced.
const MAX_RELISTINGS: usize = 2;

/// How often one request is sent again because the replica that got it has another definition.
const MAX_MISMATCHES: usize = 4;

type Running<T> = BoxFuture<Result<Result<T, Error>, Elapsed>>;
type Start<T> = Box<dyn FnOnce(Operation, Duration) -> Running<T> + Send>;

/// A call of a [`Client`](crate::Client), which is sent when it is first polled.
///
/// Dropping it before it ends cancels the request. It borrows nothing, so it can be spawned.
/// Its settings have no effect once it has been polled.
///
/// ```
/// # use std::time::Duration;
/// # async fn run(client: mcp_typestate::Client<mcp_typestate::caps::Tools>) -> Result<(), mcp_typestate::Error> {
/// let result = client
///     .tools_call("index", serde_json::json!({"path": "docs"}))
///     .timeout(Duration::from_secs(600))
///     .on_progress(|report| eprintln!("{} files", report.progress))
///     .await?;
/// # Ok(()) }
/// ```
#[must_use = "a call is not sent until it is awaited"]
pub struct Call<T> {
    method: Cow<'static, str>,
    timeout: Duration,
    unsent: Option<(Operation, Start<T>)>,
    running: Option<Running<T>>,
}

/// The work of one call, which may take several requests.
///
/// Its inner methods borrow the [`Message`], because an `async fn` holds each argument twice. That keeps
/// the future of a call under 1 KiB, above which glibc's allocator is much slower.
pub(super) struct Operation {
    pub catalog: Arc<Catalog>,
    pub sender: Sender,
}

impl<T> Call<T> {
    /// How long the whole call may take, with all its pages and rounds of input, in place of the
    /// client's default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        if self.unsent.is_some() {
            self.timeout = timeout;
        }
        self
    }

    /// Asks the server for reports of progress, and gives each to `report` on the task that awaits
    /// this call.
    pub fn on_progress(mut self, report: impl FnMut(Progress) + Send + 'static) -> Self {
        if let Some((operation, _)) = &mut self.unsent {
            operation.sender.on_progress = Some(Box::new(report));
        }
        self
    }

    /// Adds an entry to the request's `_meta`, such as `traceparent`. The call fails if the key is
    /// one that the protocol reserves.
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        if let Some((operation, _)) = &mut self.unsent {
            operation.sender.meta.insert(key.into(), value.into());
        }
        self
    }

    /// `work` is started when the call is first polled. `method` names the call if it times out.
    pub(super) fn new<F>(
        handle: &Handle,
        method: impl Into<Cow<'static, str>>,
        work: impl FnOnce(Operation) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let start: Start<T> =
            Box::new(move |operation, limit| Box::pin(tokio::time::timeout(limit, work(operation))));
        let (method, timeout) = (method.into(), handle.session().config.timeout);
        let operation =
            Operation { catalog: Arc::clone(&handle.connection.catalog), sender: handle.sender() };
        Call { method, timeout, unsent: Some((operation, start)), running: None }
    }
}

impl Call<CallToolResult> {
    pub(super) fn tool(handle: &Handle, call: Result<ToolCall, Error>) -> Self {
        Call::new(handle, Method::ToolsCall.name(), |mut operation| async move {
            let call = call?;
            operation.call(call.message(None, None), "").await.map(|result| operation.tool_result(result))
        })
    }
}

impl<T: 'static> Call<T> {
    /// A call of a contract's tool, whose live definition must be `pin`.
    pub(super) fn typed_tool(
        handle: &Handle,
        call: Result<ToolCall, Error>,
        pin: Option<&'static PinnedTool>,
        output: fn(CallToolResult) -> serde_json::Result<T>,
    ) -> Self {
        Call::new(handle, Method::ToolsCall.name(), move |mut operation| async move {
            let call = call?;
            let result = operation
                .call(call.message(pin, None), "")
                .await
                .map(|result| operation.tool_result(result))?;
            typed_output(result, output)
        })
    }
}

/// What a call of a contract's tool gives for `result`.
pub(super) fn typed_output<T>(
    result: CallToolResult,
    output: fn(CallToolResult) -> serde_json::Result<T>,
) -> Result<T, Error> {
    if result.failed() {
        return Err(Error::ToolFailed(Box::new(result)));
    }
    output(result).map_err(|error| {
        Error::invalid_reply(format_args!("it does not fit the tool's output schema: {error}"))
    })
}

impl<T> Future for Call<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some((operation, start)) = self.unsent.take() {
            self.running = Some(start(operation, self.timeout));
        }
        let outcome = self.running.as_mut().map_or(Poll::Pending, |running| running.as_mut().poll(cx));
        outcome.map(|outcome| {
            // This cancels a request that has timed out, even if the call is kept.
            self.running = None;
            outcome.map_err(|_| Error::Timeout { method: self.method.to_string(), after: self.timeout })?
        })
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("sent", &self.unsent.is_none()).finish_non_exhaustive()
    }
}

impl Operation {
    /// Makes the call, and parses its result. `params` is as for [`Sender::send`].
    pub(super) async fn call<T: DeserializeOwned>(
        &mut self,
        message: Message<'_>,
        params: &str,
    ) -> Result<T, Error> {
        let (_, result) = self.call_for_text(&message, params).await?;
        from_peer(&result).map_err(Error::invalid_reply)
    }

    /// A tool's result, as the agreed revision means it.
    pub(super) fn tool_result(&self, result: CallToolResult) -> CallToolResult {
        match self.sender.session.peer.revision() {
            Some(revision) => result.received_in(revision),
            None => result,
        }
    }

    /// Sends the request, and sends it again with our answers for as long as the server asks for input.
    pub(super) async fn call_for_text(
        &mut self,
        message: &Message<'_>,
        params: &str,
    ) -> Result<(ResultType, String), Error> {
        #[cfg(feature = "validation")]
        OutputSchemas::of(&self.sender, *message).map_or(Ok(()), |schemas| schemas.compile())?;
        let (max_rounds, mut round_params) =
            (self.sender.session.peer.limits.round_trips, Cow::Borrowed(params));
        for _ in 0..=max_rounds {
            let result =
                self.request(message, &round_params).await.map_err(|error| self.sender.interrupted(error))?;
            match (self.sender.result_type(&result)?, message) {
                (ResultType::Complete, _) => {
                    // Looked up again, since the call may have listed the tools. A task checks its own result.
                    #[cfg(feature = "validation")]
                    if let Message::Tool { task: None, .. } = message
                        && let Some(schemas) = OutputSchemas::of(&self.sender, *message)
                    {
                        schemas.check_text(&result)?;
                    }
                    return Ok((ResultType::Complete, result));
                }
                (ResultType::Task, Message::Tool { task: Some(_), .. }) => {
                    return Ok((ResultType::Task, result));
                }
                (ResultType::InputRequired, _)
                    if message.method().core().is_some_and(Method::may_require_input) =>
                {
                    round_params = Box::pin(self.params_with_input(params, &result)).await?.into();
                }
                _ => return Err(wrong_result_type(*message)),
            }
        }
        Err(Error::LimitExceeded { limit: "round_trips", most: max_rounds })
    }

    /// A request whose result is not needed.
    pub(super) async fn send(&mut self, message: Message<'_>, params: &str) -> Result<(), Error> {
        self.request(&message, params).await.map(drop).map_err(|error| self.sender.interrupted(error))
    }

    /// If a policy says `OnNew::Refuse`, reads again each list that the server has reported as changed.
    /// [`request`](Self::request) does this itself, so call this only on paths that bypass it.
    pub(super) async fn catch_up(&mut self, method: Method) -> Result<(), Error> {
        self.catalog.catch_up(&mut self.sender, Message::Plain(method)).await
    }

    /// Opens a stream of the `notification` about `topic`.
    pub(super) async fn subscribe(mut self, notification: Method, topic: Topic) -> Result<Feed, Error> {
        self.catch_up(Method::Listen).await?;
        Feed::open(&self.catalog.router, self.sender, notification, topic).await
    }

    /// One request, after the lists by which the gate judges it have been brought up to date.
    async fn request(&mut self, message: &Message<'_>, params: &str) -> Result<String, Error> {
        let Operation { catalog, sender } = self;
        let mut guard = catalog.freshness.guard(sender, *message);
        sender.sends_digests = guard != Guard::Interval;
        if let Some(kind) = catalog.freshness.stale_list(sender, *message, guard) {
            Box::pin(catalog.refresh_for(kind, sender, *message, guard)).await?;
            guard = Guard::Listing;
        }
        let (mut retry, mut relistings, mut mismatches) = (Retry::default(), 0, 0);
        loop {
            let slot = catalog.session.peer.wait_to_send().await;
            // The server may have announced a change while we waited for a listing, an approval or the slot.
            if relistings < MAX_RELISTINGS
                && catalog.freshness.invalidated_lists(sender, *message) != [None; 3]
            {
                drop(slot);
                relistings += 1;
                Box::pin(catalog.catch_up(sender, *message)).await?;
                continue;
            }
            let failure = match sender.attempt(message, params).await {
                Ok(result) => return Ok(result),
                Err(failure) => failure,
            };
            drop(slot);
            match (failure, message.called_item()) {
                (Failure::Mismatch(..), Some((kind, name))) if mismatches == MAX_MISMATCHES => {
                    let refusal = Refusal::new(kind, name, Reason::ChangedSinceApproval);
                    return Err(refusal.because("the server has another definition at each attempt").into());
                }
                (Failure::Mismatch(mismatch, under), _) => {
                    mismatches += 1;
                    Box::pin(catalog.record_mismatch(sender, *message, mismatch, under)).await;
                }
                // The gate judged by a list that may be a second old, and the server may have been rolled back.
                (Failure::NotSent(Error::Refused(refusal)), Some((kind, _)))
                    if guard == Guard::Digests && refusal.reason != Reason::ArgumentsNotApproved =>
                {
                    Box::pin(catalog.refresh_for(kind, sender, *message, Guard::Listing)).await?;
                }
                (failure, _) => {
                    if retry.recover(sender, *message, failure).await? == Recovery::ListTools {
                        catalog.invalidate(ItemKind::Tool);
                    }
                }
            }
            (guard, relistings) = (Guard::Listing, 0);
        }
    }

    /// The parameters for the next round, after an `input_required` result.
    async fn params_with_input(&mut self, params: &str, result: &str) -> Result<String, Error> {
        let InputRequiredResult { input_requests, request_state, .. } =
            from_peer(result).map_err(Error::invalid_reply)?;
        if input_requests.is_none() && request_state.is_none() {
            return Err(Error::invalid_reply(
                "it is `input_required`, with neither `inputRequests` nor `requestState`",
            ));
        }
        let responses = self.answer(input_requests.unwrap_or_default()).await?;
        Ok(ObjectWriter::text(256, |members| {
            members.merge(params);
            if !responses.is_empty() {
                members.value("inputResponses", &responses);
            }
            request_state.inspect(|state| _ = members.value("requestState", state));
        }))
    }

    /// Has our handlers answer the server's `inputRequests`. None runs unless all pass the gate.
    pub(super) async fn answer(
        &mut self,
        requests: BTreeMap<String, InputRequest>,
    ) -> Result<BTreeMap<String, RawJson>, Error> {
        let config = &self.sender.session.config;
        if requests.len() > config.limits.requests_in_flight {
            return Err(Error::LimitExceeded {
                limit: "requests_in_flight",
                most: config.limits.requests_in_flight,
            });
        }
        let round = self
            .sender
            .with_gate(|gate, state| InputRound::new(&config.handlers, gate, state.revision, requests));
        round.map_err(|error| self.sender.interrupted(error))?.answer().await
    }
}
