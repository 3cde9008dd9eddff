//! Drops the responses of clients that have stopped reading.
//!
//! A connection whose client does not read stops polling its body, so the body cannot notice by
//! itself. One task checks all of them instead.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::limits::STALL_TIMEOUT_UNDER_PRESSURE;
use super::output::Output;
use crate::connection::Budget;
use crate::sync::lock;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The streams and the large replies that an endpoint is sending.
#[derive(Default)]
pub(super) struct Watchdog(Mutex<Table>);

#[derive(Default)]
struct Table {
    responses: Vec<Weak<Response>>,
    /// Whether the task that checks them is running.
    is_running: bool,
}

/// A response's output, which the watchdog may drop.
pub(super) struct Watched(Arc<Response>);

struct Response {
    progress: Mutex<Progress>,
    stall_timeout: Duration,
    budget: Budget,
}

struct Progress {
    /// `None` once it has been dropped.
    output: Option<Output>,
    /// When the watchdog first saw unread output, since the connection last polled for a frame.
    stalled_since: Option<Instant>,
}

impl Watchdog {
    pub(super) fn watch(
        self: &Arc<Self>,
        output: Output,
        stall_timeout: Duration,
        budget: Budget,
    ) -> Watched {
        let progress = Mutex::new(Progress { output: Some(output), stalled_since: None });
        let response = Arc::new(Response { progress, stall_timeout, budget });
        let mut table = lock(&self.0);
        table.responses.push(Arc::downgrade(&response));
        if !std::mem::replace(&mut table.is_running, true) {
            tokio::spawn(Arc::clone(self).run());
        }
        Watched(response)
    }

    /// Runs for as long as there are responses to watch.
    async fn run(self: Arc<Self>) {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            let responses: Vec<_> = {
                let mut table = lock(&self.0);
                table.responses.retain(|response| response.strong_count() > 0);
                table.is_running = !table.responses.is_empty();
                if !table.is_running {
                    return;
                }
                table.responses.iter().filter_map(Weak::upgrade).collect()
            };
            drop_stalled(&responses);
        }
    }
}

/// Drops each response that is past its timeout. If memory is short, it also drops as many of those
/// that have stalled briefly as are needed to end that, beginning with the largest.
fn drop_stalled(responses: &[Arc<Response>]) {
    let now = Instant::now();
    let mut stalled: Vec<_> =
        responses.iter().filter_map(|response| Some((response, response.stall(now)?))).collect();
    stalled.sort_by_key(|(_, stall)| Reverse(stall.unread_bytes));
    // The queue of a dropped stream is freed a little later, so the excess is not read again after each.
    let mut excess = stalled.first().map_or(0, |(response, _)| response.budget.pressure());
    for (response, Stall { duration, unread_bytes }) in stalled {
        if duration >= response.stall_timeout || (excess > 0 && duration >= STALL_TIMEOUT_UNDER_PRESSURE) {
            tracing::warn!(unread_bytes, ?duration, "dropped a response that its client has stopped reading");
            excess = excess.saturating_sub(unread_bytes);
            // The lock is released first, since this may cancel a request and so run the application's code.
            let output = lock(&response.progress).output.take();
            drop(output);
        }
    }
}

struct Stall {
    duration: Duration,
    unread_bytes: usize,
}

impl Response {
    /// `None` if no output is waiting for the client.
    fn stall(&self, now: Instant) -> Option<Stall> {
        let mut progress = lock(&self.progress);
        let unread_bytes = progress.output.as_ref().map(Output::unread_bytes).filter(|bytes| *bytes > 0)?;
        Some(Stall { duration: now - *progress.stalled_since.get_or_insert(now), unread_bytes })
    }
}

impl Watched {
    /// Ends early if the output has been dropped.
    pub(super) fn poll_frame(&self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let mut progress = lock(&self.0.progress);
        progress.stalled_since = None;
        let Some(output) = &mut progress.output else { return Poll::Ready(None) };
        output.poll_frame(cx)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // The watchdog may be holding the response, which must not delay the effects of a disconnect.
        let output = lock(&self.0.progress).output.take();
        drop(output);
    }
}
