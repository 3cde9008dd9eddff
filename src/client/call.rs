//! The future of one call.

use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use serde_json::Value;
use tokio::time::error::Elapsed;

use super::operation::Operation;
use super::session::Handle;
use crate::Error;
use crate::connection::BoxFuture;
use crate::protocol::Progress;

type Running<T> = BoxFuture<Result<Result<T, Error>, Elapsed>>;
type Start<T> = Box<dyn FnOnce(Operation, Duration) -> Running<T> + Send>;

/// A call of a [`Client`](super::Client), which is sent when it is first polled.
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
            operation.progress = Some(Box::new(report));
        }
        self
    }

    /// Adds an entry to the request's `_meta`, such as `traceparent`. The call fails if the key is
    /// one that the protocol reserves.
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        if let Some((operation, _)) = &mut self.unsent {
            operation.meta.insert(key.into(), value.into());
        }
        self
    }

    /// `method` names the call if it times out.
    pub(super) fn new<F>(
        handle: &Arc<Handle>,
        method: impl Into<Cow<'static, str>>,
        work: impl FnOnce(Operation) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let start: Start<T> =
            Box::new(move |operation, limit| Box::pin(tokio::time::timeout(limit, work(operation))));
        let (method, timeout) = (method.into(), handle.session.config.timeout);
        Call { method, timeout, unsent: Some((Operation::of(handle), start)), running: None }
    }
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
