//! Our own requests, while they wait for a reply.

use std::collections::HashMap;
use std::future::poll_fn;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use tokio::sync::{Notify, Semaphore};

use super::outgoing::{write_cancellation, write_permitted};
use super::{EventQueue, Limits, Outbox, Peer};
use crate::error::{Closed, Error};
use crate::json::ObjectWriter;
use crate::negotiation::{Message, SendPermit};
use crate::protocol::Progress;
use crate::sync::lock;

/// The table of our requests that are in flight.
pub(crate) struct Calls {
    table: Mutex<Table>,
    /// One permit for each request that may be in flight.
    pub(super) in_flight: Semaphore,
    on_close: Notify,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    waiting: HashMap<u64, Entry, BuildHasherDefault<IdHasher>>,
    closed: Option<Closed>,
    /// Set between the end of one of the server's processes and the start of the next.
    suspended: Option<Closed>,
}

#[derive(Default)]
struct Entry {
    reply: Option<Result<String, Error>>,
    /// Present if the caller asked for progress.
    progress: Option<EventQueue<Progress>>,
    is_listen: bool,
    waker: Option<Waker>,
}

/// One request of ours. Dropping it before the reply cancels the request.
pub(crate) struct PendingCall {
    peer: Arc<Peer>,
    id: u64,
    /// Where to send `notifications/cancelled`. `None` before sending, after the reply, and for a
    /// request that must not be cancelled.
    cancel_through: Option<Outbox>,
}

pub(crate) enum CallEvent {
    Progress(Progress),
    /// The result as JSON text, or why there is none.
    Reply(Result<String, Error>),
}

impl Calls {
    pub(super) fn new(max_in_flight: usize) -> Self {
        Calls {
            table: Mutex::default(),
            in_flight: Semaphore::new(max_in_flight.clamp(1, Semaphore::MAX_PERMITS)),
            on_close: Notify::new(),
        }
    }

    /// Gives call `id` its reply, if it is still waiting for one.
    pub(crate) fn complete(&self, id: u64, reply: Result<String, Error>) {
        self.update(id, |entry| _ = entry.reply.get_or_insert(reply));
    }

    /// Whether call `id` still waits for a reply.
    pub(crate) fn is_waiting(&self, id: u64) -> bool {
        lock(&self.table).waiting.get(&id).is_some_and(|entry| entry.reply.is_none())
    }

    /// Fails once the connection has ended.
    pub(crate) fn check_open(&self) -> Result<(), Error> {
        lock(&self.table).closed.clone().map_or(Ok(()), |closed| Err(Error::Closed(closed)))
    }

    /// Waits until the connection has ended.
    pub(crate) async fn closed(&self) {
        let closing = self.on_close.notified();
        if self.check_open().is_ok() {
            closing.await;
        }
    }

    /// As [`closed`](Self::closed), and returns why it ended.
    pub(crate) async fn close_reason(&self) -> Closed {
        loop {
            self.closed().await;
            if let Some(closed) = &lock(&self.table).closed {
                return closed.clone();
            }
        }
    }

    /// Queues a progress report for a call. If its caller is not polling, the oldest reports are dropped.
    pub(super) fn report_progress(&self, id: u64, progress: Progress, bytes: usize, limits: &Limits) {
        self.update(id, |entry| {
            if let (Some(queue), None) = (&mut entry.progress, &entry.reply) {
                queue.push(progress, bytes, limits);
            }
        });
    }

    /// A server may end a subscription by cancelling the `subscriptions/listen` that opened it.
    pub(super) fn end_listen(&self, id: u64) {
        self.update(id, |entry| {
            if entry.is_listen {
                entry.reply.get_or_insert(Ok("{}".to_owned()));
            }
        });
    }

    pub(super) fn oldest_unanswered(&self) -> Option<u64> {
        lock(&self.table).waiting.iter().filter(|(_, entry)| entry.reply.is_none()).map(|(id, _)| *id).min()
    }

    pub(super) fn close(&self, closed: Closed) {
        let mut table = lock(&self.table);
        table.closed.get_or_insert(closed);
        let wakers: Vec<_> = table.waiting.values_mut().filter_map(|entry| entry.waker.take()).collect();
        drop(table);
        wakers.into_iter().for_each(Waker::wake);
        self.on_close.notify_waiters();
    }

    /// Fails each call that waits for a reply, and each new one until [`resume`](Self::resume).
    pub(super) fn suspend(&self, closed: &Closed) {
        let mut table = lock(&self.table);
        table.suspended = Some(closed.clone());
        let ids: Vec<_> = table.waiting.keys().copied().collect();
        drop(table);
        ids.into_iter().for_each(|id| self.complete(id, Err(Error::Closed(closed.clone()))));
    }

    pub(super) fn resume(&self) {
        lock(&self.table).suspended = None;
    }

    /// Changes the entry of call `id`, if there is one, and wakes its caller.
    fn update(&self, id: u64, change: impl FnOnce(&mut Entry)) {
        let waker = lock(&self.table).waiting.get_mut(&id).and_then(|entry| {
            change(entry);
            entry.waker.take()
        });
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl PendingCall {
    /// Reserves an id for a request, which [`send`](Self::send) then sends.
    pub(crate) fn new(peer: &Arc<Peer>, wants_progress: bool) -> Result<Self, Error> {
        let mut table = lock(&peer.calls.table);
        if let Some(closed) = table.closed.as_ref().or(table.suspended.as_ref()) {
            return Err(Error::Closed(closed.clone()));
        }
        table.last_id += 1;
        let id = table.last_id;
        table
            .waiting
            .insert(id, Entry { progress: wants_progress.then(EventQueue::default), ..Entry::default() });
        Ok(PendingCall { peer: Arc::clone(peer), id, cancel_through: None })
    }

    /// The request's id, which is also its progress token.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// Queues the request that `permit` allows. `more_params` writes the parameters that the gate
    /// does not judge. It runs under the outbox's lock, so it must only copy.
    pub(crate) fn send(
        &mut self,
        outbox: &Outbox,
        permit: &SendPermit<'_>,
        more_params: impl FnOnce(&mut ObjectWriter<'_>),
    ) {
        if matches!(permit.message(), Message::Listen(_)) {
            self.peer.calls.update(self.id, |entry| entry.is_listen = true);
        }
        outbox.push(|bytes| write_permitted(bytes, Some(self.id), permit, more_params));
        // The specification forbids cancelling `initialize`, and the probe may reach such a server.
        self.cancel_through = (!permit.is_handshake()).then(|| outbox.clone());
    }

    /// Makes dropping this call send nothing.
    pub(crate) fn never_cancel(&mut self) {
        self.cancel_through = None;
    }

    /// Sends the cancellation, if one becomes due, through another outbox than the request.
    pub(crate) fn redirect_cancellation(&mut self, outbox: &Outbox) {
        self.cancel_through.iter_mut().for_each(|through| through.clone_from(outbox));
    }

    /// Yields the progress reports in order, and then the reply, once.
    pub(crate) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<CallEvent> {
        let mut table = lock(&self.peer.calls.table);
        let Table { waiting, closed, .. } = &mut *table;
        let entry = waiting.entry(self.id).or_default();
        if let Some(progress) = entry.progress.as_mut().and_then(EventQueue::pop) {
            return Poll::Ready(CallEvent::Progress(progress));
        }
        if let Some(reply) =
            entry.reply.take().or_else(|| closed.clone().map(|closed| Err(Error::Closed(closed))))
        {
            self.cancel_through = None;
            return Poll::Ready(CallEvent::Reply(reply));
        }
        entry.waker = Some(cx.waker().clone());
        Poll::Pending
    }

    /// Waits for the reply, and ignores any progress.
    pub(crate) async fn reply(&mut self) -> Result<String, Error> {
        loop {
            if let CallEvent::Reply(reply) = poll_fn(|cx| self.poll_event(cx)).await {
                return reply;
            }
        }
    }
}

/// A cancellation needs no permit of its own: its request had one, and every revision allows it.
impl Drop for PendingCall {
    fn drop(&mut self) {
        let entry = lock(&self.peer.calls.table).waiting.remove(&self.id);
        if let (Some(outbox), Some(Entry { reply: None, .. })) = (&self.cancel_through, entry) {
            outbox.push(|bytes| write_cancellation(bytes, self.id));
        }
    }
}

/// A fast hasher that is not resistant to collisions. We choose the ids, so a peer cannot cause any.
#[derive(Default)]
struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64((*byte).into()));
    }

    fn write_u64(&mut self, id: u64) {
        self.0 = (self.0 ^ id).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
