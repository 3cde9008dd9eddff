//! The peer's requests, while we work on them: cancellation, and the limits on how many may run.

use std::collections::HashMap;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use tokio::sync::Notify;

use super::envelope::Id;
use super::{Limits, Outbox, Peer};
use crate::protocol::RpcError;
use crate::sync::lock;

/// How long a request past the limit waits for a running one to end.
const MAX_WAIT_FOR_SLOT: Duration = Duration::from_millis(250);

/// One of the peer's requests that is running.
pub(crate) struct IncomingRequest {
    pub peer: Arc<Peer>,
    pub id: Id,
    /// For messages that belong to this request.
    pub outbox: Outbox,
    /// How many subscriptions it holds. If any, it is meant to stay open.
    subscriptions: usize,
    /// The size of its parameters.
    bytes: usize,
    /// Set when it is cancelled or answered.
    finished: AtomicBool,
    cancelled: AtomicBool,
    /// Set by a handler that handles cancellation itself, and so must not be dropped.
    cooperative: AtomicBool,
    on_cancel: Notify,
}

/// Counts a request against the limits until it is dropped, which also happens if its task panics.
pub(super) struct Registration(Arc<IncomingRequest>);

/// The table of the peer's running requests.
#[derive(Default)]
pub(crate) struct IncomingRequests {
    table: Mutex<Table>,
    on_end: Notify,
    /// The size of the replies that all unfinished batches hold.
    pub(super) batched_bytes: AtomicUsize,
}

#[derive(Default)]
struct Table {
    requests: HashMap<Id, Arc<IncomingRequest>>,
    /// How many of them hold subscriptions. These do not count as in flight.
    listening: usize,
    subscriptions: usize,
    bytes: usize,
    /// Whether a wait for a slot has timed out since a request last ended. Then no other request waits.
    stalled: bool,
}

impl IncomingRequest {
    pub(super) fn new(
        peer: Arc<Peer>,
        id: Id,
        outbox: Outbox,
        subscriptions: usize,
        bytes: usize,
    ) -> Arc<Self> {
        Arc::new(IncomingRequest {
            peer,
            id,
            outbox,
            subscriptions,
            bytes,
            finished: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            cooperative: AtomicBool::new(false),
            on_cancel: Notify::new(),
        })
    }

    /// Enters the request in its peer's table, unless that would pass a limit.
    pub(super) fn register(self: &Arc<Self>) -> Result<Registration, RpcError> {
        let (mut table, limits) = (lock(&self.peer.incoming.table), &self.peer.limits);
        if table.subscriptions + self.subscriptions > limits.subscriptions {
            let open = table.subscriptions;
            return Err(RpcError::internal(format_args!("{open} subscriptions are open; end one first")));
        }
        if !table.has_room(limits, self.bytes) {
            let message =
                format!("{} requests are running; send this one again when one has ended", table.in_flight());
            return Err(RpcError::internal(message));
        }
        table.listening += usize::from(self.subscriptions > 0);
        table.subscriptions += self.subscriptions;
        table.bytes += self.bytes;
        table.requests.insert(self.id.clone(), Arc::clone(self));
        Ok(Registration(Arc::clone(self)))
    }

    /// Runs the future that `work` makes. `None` if it was dropped because the request was cancelled.
    pub(crate) async fn run<F: Future<Output = Result<String, RpcError>>>(
        &self,
        work: impl FnOnce() -> F,
    ) -> Option<Result<String, RpcError>> {
        let running = async {
            // No work is started for a peer that reads no replies.
            self.outbox.wait_for_room().await;
            let mut work = pin!(work());
            poll_fn(|cx| {
                if self.is_cancelled() && !self.cooperative.load(Ordering::Acquire) {
                    return Poll::Ready(None);
                }
                match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))) {
                    Ok(poll) => poll.map(Some),
                    Err(_) => Poll::Ready(Some(Err(RpcError::internal("the handler panicked")))),
                }
            })
            .await
        };
        tokio::select! {
            biased;
            outcome = running => outcome,
            () = self.aborted() => None,
        }
    }

    /// Waits until the request is cancelled. If its handler deals with that itself, this never returns.
    async fn aborted(&self) {
        self.cancelled().await;
        if self.cooperative.load(Ordering::Acquire) {
            std::future::pending::<()>().await;
        }
    }

    pub(crate) async fn cancelled(&self) {
        let notified = self.on_cancel.notified();
        if !self.is_cancelled() {
            notified.await;
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Acquire)
    }

    /// Whether it has been answered or cancelled, so that nothing more may be sent for it.
    pub(crate) fn is_finished(&self) -> bool {
        self.finished.load(Ordering::Acquire)
    }

    /// This request's outbox while it runs. Afterwards nobody may be reading that, so it is the peer's.
    pub(crate) fn live_outbox(&self) -> &Outbox {
        if self.is_finished() { &self.peer.outbox } else { &self.outbox }
    }

    /// Lets the handler run on after a cancellation, instead of being dropped.
    pub(crate) fn outlive_cancellation(&self) {
        self.cooperative.store(true, Ordering::Release);
    }

    pub(crate) fn cancel(&self) {
        self.finished.store(true, Ordering::Release);
        self.cancelled.store(true, Ordering::Release);
        self.on_cancel.notify_waiters();
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (request, requests) = (&self.0, &self.0.peer.incoming);
        request.finished.store(true, Ordering::Release);
        let mut table = lock(&requests.table);
        table.requests.remove(&request.id);
        table.listening -= usize::from(request.subscriptions > 0);
        table.subscriptions -= request.subscriptions;
        table.bytes -= request.bytes;
        table.stalled = false;
        drop(table);
        requests.on_end.notify_waiters();
    }
}

impl IncomingRequests {
    /// Backpressure: pauses the reader before a request of `bytes`, while a limit is reached and may
    /// soon be freed.
    ///
    /// It waits without a timeout only for a peer that has sent more requests than the limit and reads
    /// no replies. Two ends that keep to the limit therefore never wait for each other.
    pub(super) async fn wait_for_slot(&self, limits: &Limits, outbox: &Outbox, bytes: usize) {
        loop {
            let ended = self.on_end.notified();
            let (in_flight, has_room, stalled) = {
                let table = lock(&self.table);
                (table.in_flight(), table.has_room(limits, bytes), table.stalled)
            };
            match outbox.overflow() {
                Some(unread) if in_flight + unread >= limits.requests_in_flight => {
                    outbox.wait_for_room().await
                }
                _ if has_room || stalled => return,
                _ => {
                    if tokio::time::timeout(MAX_WAIT_FOR_SLOT, ended).await.is_err() {
                        lock(&self.table).stalled = true;
                    }
                }
            }
        }
    }

    pub(super) fn contains(&self, id: &Id) -> bool {
        lock(&self.table).requests.contains_key(id)
    }

    pub(super) fn cancel(&self, id: &Id) {
        if let Some(request) = lock(&self.table).requests.get(id) {
            request.cancel();
        }
    }

    pub(crate) fn cancel_all(&self) {
        lock(&self.table).requests.values().for_each(|request| request.cancel());
    }
}

impl Table {
    fn in_flight(&self) -> usize {
        self.requests.len().saturating_sub(self.listening)
    }

    fn has_room(&self, limits: &Limits, bytes: usize) -> bool {
        self.in_flight() < limits.requests_in_flight.max(1) && self.bytes + bytes <= limits.message_bytes
    }
}
