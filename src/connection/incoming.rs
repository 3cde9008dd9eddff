//! The peer's requests, while we work on them.

use std::collections::HashMap;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use tokio::sync::Notify;

use super::envelope::{Id, write_reply};
use super::outbox::Hold;
use super::{Outbox, Peer, lock};
use crate::protocol::RpcError;
use crate::text::Escaped;

/// How long a request past the limit waits for a running one to end.
const PATIENCE: Duration = Duration::from_millis(250);

/// The most that an error made without a handler may say. Beyond that it echoes the request.
const MAX_ERROR_BYTES: usize = 16 << 10;

/// Answers one request, at once or from a task of its own.
pub(crate) struct Responder {
    pub(super) peer: Arc<Peer>,
    pub(super) id: Id,
    pub(super) destination: Destination,
    /// The size of its parameters.
    pub(super) bytes: usize,
}

/// Where a reply goes.
pub(super) struct Destination {
    pub outbox: Hold,
    pub batch: Option<Arc<Batch>>,
}

/// Gathers the replies to a batch, and sends them as one array when the last has come.
pub(super) struct Batch {
    pub outbox: Hold,
    pub replies: Mutex<Vec<u8>>,
    pub peer: Arc<Peer>,
    pub messages: usize,
}

/// A request that is running.
pub(crate) struct Incoming {
    pub peer: Arc<Peer>,
    pub id: Id,
    /// For messages that belong to this request.
    pub outbox: Outbox,
    /// How many subscriptions it holds. If any, it is meant to stay open.
    subscriptions: usize,
    bytes: usize,
    /// Set when it is cancelled or answered.
    over: AtomicBool,
    cancelled: AtomicBool,
    /// Set by a handler that wants to see a cancellation through, instead of being dropped.
    cooperative: AtomicBool,
    on_cancel: Notify,
}

#[derive(Default)]
pub(super) struct Running {
    table: Mutex<Table>,
    ended: Notify,
    /// The bytes of the replies that all unfinished batches hold.
    pub batched: AtomicUsize,
}

#[derive(Default)]
struct Table {
    requests: HashMap<Id, Arc<Incoming>>,
    /// The requests that hold subscriptions.
    standing: usize,
    subscriptions: usize,
    bytes: usize,
    /// Whether we have waited in vain since a request last ended.
    stalled: bool,
}

impl Responder {
    /// For a small reply: it is queued even if the peer reads nothing. A large one is [spawned](Self::spawn).
    pub(crate) fn reply(self, outcome: Result<&str, &RpcError>) {
        let size = |error: &RpcError| {
            error.message.len() + error.data.as_ref().map_or(0, |data| data.as_str().len())
        };
        let cut = outcome.err().filter(|error| size(error) > MAX_ERROR_BYTES);
        let cut = cut.map(|error| RpcError::new(error.code, Escaped::long(&error.message)));
        self.destination.send(Some(Some(&self.id)), cut.as_ref().map_or(outcome, Err));
    }

    /// Whether the peer has left as much output unread as it may.
    pub(crate) fn is_backed_up(&self) -> bool {
        self.destination.outbox.overdrawn().is_some()
    }

    /// Answers with what the work gives: the text of a result, or an error.
    ///
    /// It is dropped if the request is cancelled, and a panic in it fails only this request.
    ///
    /// `prepare` runs at once. The future is made inside the task, which would otherwise hold it twice.
    pub(crate) fn spawn<W, F>(self, subscriptions: usize, prepare: impl FnOnce(Arc<Incoming>) -> W)
    where
        W: FnOnce() -> F + Send + 'static,
        F: Future<Output = Result<String, RpcError>> + Send,
    {
        let Responder { peer, id, destination, bytes } = self;
        let incoming = Arc::new(Incoming {
            peer,
            id,
            outbox: destination.outbox.clone(),
            subscriptions,
            bytes,
            over: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            cooperative: AtomicBool::new(false),
            on_cancel: Notify::new(),
        });
        if let Err(error) = incoming.peer.running.begin(&incoming) {
            return destination.send(Some(Some(&incoming.id)), Err(&error));
        }
        let work = prepare(Arc::clone(&incoming));
        tokio::spawn(async move {
            let outcome = tokio::select! {
                biased;
                outcome = incoming.run(work) => outcome,
                () = incoming.abandoned() => None,
            };
            incoming.over.store(true, Ordering::Release);
            incoming.peer.running.end(&incoming);
            if let Some(outcome) = outcome.filter(|_| !incoming.is_cancelled()) {
                destination.send(Some(Some(&incoming.id)), outcome.as_deref());
            }
        });
    }
}

impl Destination {
    pub(super) fn send(&self, id: Option<Option<&Id>>, outcome: Result<&str, &RpcError>) {
        let Some(batch) = &self.batch else {
            return self.outbox.push(|bytes| write_reply(bytes, id, outcome));
        };
        let mut replies = lock(&batch.replies);
        let (before, batched) = (replies.len(), &batch.peer.running.batched);
        let separator = if replies.is_empty() { b'[' } else { b',' };
        replies.push(separator);
        let fits =
            batched.load(Ordering::Relaxed) + outcome.map_or(0, str::len) <= batch.peer.limits.message_bytes;
        let too_large =
            RpcError::internal("the replies to this batch are too large; send its requests one by one");
        write_reply(&mut replies, id, if fits { outcome } else { Err(&too_large) });
        batched.fetch_add(replies.len() - before, Ordering::Relaxed);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let replies = lock(&self.replies);
        self.peer.running.batched.fetch_sub(replies.len(), Ordering::Relaxed);
        if !replies.is_empty() {
            self.outbox.count_as(self.messages);
            self.outbox.push(|bytes| bytes.extend(replies.iter().chain(b"]")));
        }
    }
}

impl Incoming {
    async fn run<F: Future<Output = Result<String, RpcError>>>(
        &self,
        work: impl FnOnce() -> F,
    ) -> Option<Result<String, RpcError>> {
        // A peer that reads no replies gets no more work done.
        self.outbox.room().await;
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
    }

    async fn abandoned(&self) {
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

    fn cancel(&self) {
        self.over.store(true, Ordering::Release);
        self.cancelled.store(true, Ordering::Release);
        self.on_cancel.notify_waiters();
    }
}

impl Incoming {
    /// Whether nothing more may be sent for this request.
    pub(crate) fn is_over(&self) -> bool {
        self.over.load(Ordering::Acquire)
    }

    /// This request's outbox, or once it is over, and nobody may be reading that, the peer's.
    pub(crate) fn open_outbox(&self) -> &Outbox {
        if self.is_over() { &self.peer.outbox } else { &self.outbox }
    }

    pub(crate) fn outlive_cancellation(&self) {
        self.cooperative.store(true, Ordering::Release);
    }
}

impl Running {
    /// Holds the reader back, before a request of `bytes`, while there is reason to expect room.
    ///
    /// It waits without end only for a peer that has sent more requests than the limit and reads no replies.
    /// Two ends that keep to the limit therefore never wait for each other.
    pub(super) async fn admit(&self, peer: &Peer, outbox: &Outbox, bytes: usize) {
        loop {
            let ended = self.ended.notified();
            let (busy, has_room, stalled) = {
                let table = lock(&self.table);
                (table.busy(), table.has_room(peer, bytes), table.stalled)
            };
            match outbox.overdrawn() {
                Some(unread) if busy + unread >= peer.limits.requests_in_flight => outbox.room().await,
                _ if has_room || stalled => return,
                _ => {
                    if tokio::time::timeout(PATIENCE, ended).await.is_err() {
                        lock(&self.table).stalled = true;
                    }
                }
            }
        }
    }

    pub(super) fn has(&self, id: &Id) -> bool {
        lock(&self.table).requests.contains_key(id)
    }

    fn begin(&self, incoming: &Arc<Incoming>) -> Result<(), RpcError> {
        let (mut table, peer) = (lock(&self.table), &incoming.peer);
        if table.subscriptions + incoming.subscriptions > peer.limits.subscriptions {
            return Err(RpcError::internal(format_args!(
                "{} subscriptions are open; end one first",
                table.subscriptions
            )));
        }
        if !table.has_room(peer, incoming.bytes) {
            let message =
                format!("{} requests are running; send this one again when one has ended", table.busy());
            return Err(RpcError::internal(message));
        }
        table.standing += usize::from(incoming.subscriptions > 0);
        table.subscriptions += incoming.subscriptions;
        table.bytes += incoming.bytes;
        table.requests.insert(incoming.id.clone(), Arc::clone(incoming));
        Ok(())
    }

    fn end(&self, incoming: &Incoming) {
        let mut table = lock(&self.table);
        table.requests.remove(&incoming.id);
        table.standing -= usize::from(incoming.subscriptions > 0);
        table.subscriptions -= incoming.subscriptions;
        table.bytes -= incoming.bytes;
        table.stalled = false;
        drop(table);
        self.ended.notify_waiters();
    }

    pub(super) fn cancel_id(&self, id: &Id) {
        if let Some(incoming) = lock(&self.table).requests.get(id) {
            incoming.cancel();
        }
    }

    pub(super) fn cancel_all(&self) {
        lock(&self.table).requests.values().for_each(|incoming| incoming.cancel());
    }
}

impl Table {
    fn busy(&self) -> usize {
        self.requests.len().saturating_sub(self.standing)
    }

    fn has_room(&self, peer: &Peer, bytes: usize) -> bool {
        self.busy() < peer.limits.requests_in_flight.max(1) && self.bytes + bytes <= peer.limits.message_bytes
    }
}
