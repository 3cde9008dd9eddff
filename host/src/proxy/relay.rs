//! Passes one request to a server, and its progress, its questions and its outcome back.
//!
//! A handler that asks its client something returns, and is run again with the answer. The server's call must
//! not be repeated, so it is parked here between two runs.

use std::collections::{BTreeMap, HashMap};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::client::Call;
use mcp_typestate::protocol::{
    CallToolResult, GetPromptResult, Object, Progress, RawJson, ReadResourceResult, RpcError,
};
use mcp_typestate::server::{Cancellation, Context, HandlerError};
use mcp_typestate::{Capability, Error};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::Instant;

use super::lock;
use super::questions::Question;
use super::upstream::Upstream;
use crate::{Host, HostError};

/// The key under which a request remembers its parked call.
const CALL_KEY: &str = "call";
/// A little longer than a server gives its client for one round of input.
const MAX_PARKED_TIME: Duration = Duration::from_secs(11 * 60);
const MAX_PARKED_CALLS: usize = 1024;
/// Further reports are dropped while the client does not read.
const MAX_QUEUED_PROGRESS: usize = 1024;

/// Runs the requests of the proxy's client.
pub(super) struct Relay {
    pub host: Host,
    call_timeout: Duration,
    /// How many calls have been begun.
    pub begun: AtomicU64,
    pub tools: Parking<CallToolResult>,
    pub prompts: Parking<GetPromptResult>,
    pub reads: Parking<ReadResourceResult>,
}

/// The calls that wait for the client to answer a question, each with the time at which it began to.
pub(super) struct Parking<T> {
    calls: Mutex<HashMap<u64, (Instant, Running<T>)>>,
    last_id: AtomicU64,
}

/// A call at a server. Dropping it cancels the call.
pub(super) struct Running<T> {
    upstream: Arc<Upstream>,
    outcome: Pin<Box<dyn Future<Output = Result<T, HostError>> + Send>>,
    progress: Option<mpsc::Receiver<Progress>>,
    /// The question that the client has been asked, and how many it has answered.
    question: Option<Question>,
    answered: usize,
    _counted: watch::Receiver<()>,
    _permit: OwnedSemaphorePermit,
}

/// What the client's request says about how the server is to be called.
pub(super) struct CallOptions {
    timeout: Duration,
    meta: Object,
    progress: Option<mpsc::Sender<Progress>>,
}

/// A result that is passed on.
pub(super) trait Relayed: Send + 'static {
    /// Removes what belongs to the hop from the server, so that our own server can set it for the next.
    fn for_next_hop(self) -> Self;
}

impl Relay {
    pub(super) fn new(host: Host, call_timeout: Duration) -> Self {
        Relay {
            host,
            call_timeout,
            begun: AtomicU64::new(0),
            tools: Parking::new(),
            prompts: Parking::new(),
            reads: Parking::new(),
        }
    }

    /// Prepares the call of `upstream` that `call` makes, for the request of `cx`.
    pub(super) async fn begin<T, F: Future<Output = Result<T, HostError>> + Send + 'static>(
        &self,
        cx: &Context,
        upstream: Arc<Upstream>,
        call: impl FnOnce(Host, CallOptions) -> F,
    ) -> Result<Running<T>, HandlerError> {
        let permit = upstream.admit().await?;
        self.begun.fetch_add(1, Ordering::Relaxed);
        let mut meta = cx.meta();
        let channel = meta.remove("progressToken").map(|_| mpsc::channel(MAX_QUEUED_PROGRESS));
        let (sender, progress) = channel.unzip();
        meta.retain(|key, _| !is_for_one_hop(key));
        let options = CallOptions { timeout: self.call_timeout, meta, progress: sender };
        Ok(Running {
            _permit: permit,
            _counted: upstream.questions.begin_call(),
            upstream,
            outcome: Box::pin(call(self.host.clone(), options)),
            progress,
            question: None,
            answered: 0,
        })
    }

    /// One run of a request's handler. It goes on with the request's parked call, or else awaits `begin`.
    pub(super) async fn run<T: Relayed>(
        &self,
        cx: &Context,
        parking: &Parking<T>,
        begin: impl Future<Output = Result<Running<T>, HandlerError>>,
    ) -> Result<T, HandlerError> {
        // An effect that fails is not remembered, so this only looks.
        let parked_id = cx.once::<u64>(CALL_KEY, async { Err(HandlerError::msg("")) }).await.ok();
        let (mut call, cancellation) = match parked_id {
            Some(id) => (parking.take(id)?, Some(cx.cancellation())),
            None => (begin.await?, None),
        };
        let rerun = match call.advance(cx, cancellation).await {
            Ok(Ok(result)) => return Ok(result.for_next_hop()),
            Ok(Err(error)) => return Err(self.failure(error)),
            Err(Pause::Cancelled) => return Err(HandlerError::msg("the request was cancelled")),
            Err(Pause::Asking(rerun)) => rerun,
        };
        let id = cx.once(CALL_KEY, async { Ok(parking.last_id.fetch_add(1, Ordering::Relaxed)) }).await?;
        // The handler is now run again even if the request is cancelled, and then cancels the call.
        cx.cancellation();
        parking.park(id, call)?;
        Err(rerun)
    }

    /// From 2026-07-28, a client that gives up on a question just does not come back.
    pub(super) fn end_abandoned_calls(&self) {
        self.tools.expire();
        self.prompts.expire();
        self.reads.expire();
    }

    /// As [`failure`]. The error that sends the user to a page is a question, which the lock must allow.
    fn failure(&self, error: HostError) -> HandlerError {
        if let HostError::Client { server, error: Error::Rpc(answer) } = &error
            && answer.code == RpcError::URL_ELICITATION_REQUIRED
            && !self
                .host
                .lock(server)
                .is_some_and(|lock| lock.client_capabilities().any(|it| it == ElicitationUrl::NAME))
        {
            return RpcError::internal(
                "the server asks the user to visit a page, which its lock does not allow",
            )
            .into();
        }
        failure(error)
    }
}

/// A server's own error goes to the client whole. Of any other, the client gets what a model may read.
pub(super) fn failure(error: HostError) -> HandlerError {
    match error {
        HostError::Client { error: Error::Rpc(answer) | Error::NotImplemented { answer, .. }, .. } => {
            answer.into()
        }
        HostError::UnknownName(_) => RpcError::invalid_params(error).into(),
        _ => {
            tracing::warn!("{error}");
            HandlerError::msg(error.for_model())
        }
    }
}

impl<T> Parking<T> {
    fn new() -> Self {
        Parking { calls: Mutex::default(), last_id: AtomicU64::new(0) }
    }

    fn park(&self, id: u64, call: Running<T>) -> Result<(), HandlerError> {
        let mut calls = lock(&self.calls);
        if calls.len() >= MAX_PARKED_CALLS {
            return Err(HandlerError::msg(format_args!(
                "the server asked a question while {MAX_PARKED_CALLS} others wait for their answers; the call may have run"
            )));
        }
        calls.insert(id, (Instant::now(), call));
        Ok(())
    }

    fn take(&self, id: u64) -> Result<Running<T>, RpcError> {
        let parked = lock(&self.calls).remove(&id).map(|(_, call)| call);
        parked.ok_or_else(|| {
            RpcError::invalid_params("the call of this `requestState` has ended, and may have run")
        })
    }

    fn expire(&self) {
        lock(&self.calls).retain(|_, (since, _)| since.elapsed() < MAX_PARKED_TIME);
    }
}

/// Why a run of the handler ends before the call does.
enum Pause {
    /// The client must answer first. This is the error that has the handler run again then.
    Asking(HandlerError),
    Cancelled,
}

impl<T> Running<T> {
    /// Without a `cancellation`, the handler is dropped when its request is cancelled.
    async fn advance(
        &mut self,
        cx: &Context,
        cancellation: Option<Cancellation>,
    ) -> Result<Result<T, HostError>, Pause> {
        let Running { upstream, outcome, progress, question, answered, .. } = self;
        loop {
            if cancellation.as_ref().is_some_and(Cancellation::is_cancelled) {
                return Err(Pause::Cancelled);
            }
            // A question that is already waiting is answered before the call is sent.
            while let Some(open) = question.take().or_else(|| upstream.questions.try_take()) {
                if let Err((open, rerun)) = open.put_to(cx, &format!("question-{answered}")) {
                    *question = Some(open);
                    return Err(Pause::Asking(rerun));
                }
                *answered += 1;
                tokio::task::yield_now().await;
            }
            tokio::select! {
                biased;
                ended = &mut *outcome => {
                    while let Some(report) = progress.as_mut().and_then(|reports| reports.try_recv().ok()) {
                        cx.progress(report).await;
                    }
                    return Ok(ended);
                }
                Some(report) = async { progress.as_mut()?.recv().await } => cx.progress(report).await,
                asked = upstream.questions.take() => *question = Some(asked),
                Some(()) = async { cancellation.as_ref()?.cancelled().await; Some(()) } => {}
            }
        }
    }
}

impl CallOptions {
    pub(super) fn apply<T>(self, call: Call<T>) -> Call<T> {
        let call = self.meta.into_iter().fold(call, |call, (key, value)| call.meta(key, value));
        match self.progress {
            Some(reports) => call.on_progress(move |report| _ = reports.try_send(report)),
            None => call,
        }
        .timeout(self.timeout)
    }
}

macro_rules! relayed {
    ($($result:ty),*) => {$(
        impl Relayed for $result {
            fn for_next_hop(mut self) -> Self {
                self.result_type = None;
                self.meta = self.meta.and_then(meta_for_next_hop);
                self
            }
        }
    )*};
}

relayed!(CallToolResult, GetPromptResult, ReadResourceResult);

fn meta_for_next_hop(meta: RawJson) -> Option<RawJson> {
    let mut members: BTreeMap<String, RawJson> = meta.parse().ok()?;
    members.retain(|key, _| !is_for_one_hop(key));
    if members.is_empty() { None } else { RawJson::new(&members).ok() }
}

/// Whether a key of `_meta` is the protocol's or this library's own. Each end writes those for its own peer.
fn is_for_one_hop(key: &str) -> bool {
    key.starts_with("io.modelcontextprotocol/") || key.starts_with("mcp-typestate/")
}
