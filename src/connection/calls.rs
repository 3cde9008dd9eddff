//! Our own requests, while they wait for an answer.

use std::collections::HashMap;
use std::future::poll_fn;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use tokio::sync::{Notify, Semaphore};

use super::envelope::{Members, write_notification, write_request};
use super::{Backlog, Closed, Error, Limits, Outbox, Peer, lock};
use crate::protocol::Progress;
use crate::protocol::method::Method;

pub(super) struct Calls {
    table: Mutex<Table>,
    turns: Semaphore,
    on_close: Notify,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    waiting: HashMap<u64, Slot, BuildHasherDefault<IdHasher>>,
    closed: Option<Closed>,
}

/// We choose the ids ourselves, so a peer cannot make them collide.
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

#[derive(Default)]
struct Slot {
    reply: Option<Result<String, Error>>,
    /// Present if the caller asked for progress.
    progress: Option<Backlog<Progress>>,
    is_listen: bool,
    waker: Option<Waker>,
}

/// One request of ours. Dropping it before the answer cancels it.
pub(crate) struct PendingCall {
    peer: Arc<Peer>,
    id: u64,
    /// Where to send the cancellation, while one would be due.
    cancel_through: Option<Outbox>,
}

pub(crate) enum Event {
    Progress(Progress),
    /// The text of the result, or why there is none.
    Reply(Result<String, Error>),
}

impl Peer {
    /// Takes an id for a request, which [`PendingCall::send`] then sends.
    pub(crate) fn call(
        self: &Arc<Self>,
        method: Option<Method>,
        wants_progress: bool,
    ) -> Result<PendingCall, Error> {
        let mut table = lock(&self.calls.table);
        if let Some(closed) = &table.closed {
            return Err(Error::Closed(closed.clone()));
        }
        table.last_id += 1;
        let id = table.last_id;
        let is_listen = method == Some(Method::Listen);
        table.waiting.insert(
            id,
            Slot { progress: wants_progress.then(Backlog::default), is_listen, ..Slot::default() },
        );
        Ok(PendingCall { peer: Arc::clone(self), id, cancel_through: None })
    }

    /// Waits until one more request may be in flight, for as long as the permit is held.
    pub(crate) async fn turn(&self) -> Option<tokio::sync::SemaphorePermit<'_>> {
        let turn = self.calls.turns.acquire().await.ok();
        self.outbox.room().await;
        turn
    }

    /// Ends call `id`, if it is still waiting.
    pub(crate) fn settle(&self, id: u64, reply: Result<String, Error>) {
        self.calls.with_slot(id, |slot| _ = slot.reply.get_or_insert(reply));
    }

    /// Whether call `id` still wants an answer.
    #[cfg(feature = "http-client")]
    pub(crate) fn is_waiting(&self, id: u64) -> bool {
        lock(&self.calls.table).waiting.get(&id).is_some_and(|slot| slot.reply.is_none())
    }

    /// Fails once the connection has ended.
    pub(crate) fn check_open(&self) -> Result<(), Error> {
        lock(&self.calls.table).closed.clone().map_or(Ok(()), |closed| Err(Error::Closed(closed)))
    }

    /// Waits until the connection has ended.
    pub(crate) async fn closed(&self) {
        let closing = self.calls.on_close.notified();
        if self.check_open().is_ok() {
            closing.await;
        }
    }
}

impl Calls {
    pub(super) fn new(most: usize) -> Self {
        Calls {
            table: Mutex::default(),
            turns: Semaphore::new(most.clamp(1, Semaphore::MAX_PERMITS)),
            on_close: Notify::new(),
        }
    }

    /// For a caller who is not polling, the oldest reports are dropped.
    pub(super) fn report(&self, token: u64, progress: Progress, bytes: usize, limits: &Limits) {
        self.with_slot(token, |slot| {
            if let (Some(queue), None) = (&mut slot.progress, &slot.reply) {
                queue.push(progress, bytes, limits);
            }
        });
    }

    /// A server may end a subscription by cancelling the request that opened it.
    pub(super) fn end_listen(&self, id: u64) {
        self.with_slot(id, |slot| {
            if slot.is_listen {
                slot.reply.get_or_insert(Ok("{}".to_owned()));
            }
        });
    }

    pub(super) fn oldest_unanswered(&self) -> Option<u64> {
        lock(&self.table).waiting.iter().filter(|(_, slot)| slot.reply.is_none()).map(|(id, _)| *id).min()
    }

    pub(super) fn close(&self, closed: Closed) {
        let mut table = lock(&self.table);
        table.closed.get_or_insert(closed);
        let wakers: Vec<_> = table.waiting.values_mut().filter_map(|slot| slot.waker.take()).collect();
        drop(table);
        wakers.into_iter().for_each(Waker::wake);
        self.on_close.notify_waiters();
    }

    fn with_slot(&self, id: u64, change: impl FnOnce(&mut Slot)) {
        let waker = lock(&self.table).waiting.get_mut(&id).and_then(|slot| {
            change(slot);
            slot.waker.take()
        });
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl PendingCall {
    /// The request's id, which is also its progress token.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn send(&mut self, outbox: &Outbox, method: &str, params: impl FnOnce(&mut Members<'_>)) {
        outbox.push(|bytes| write_request(bytes, self.id, method, params));
        self.cancel_through = Some(outbox.clone());
    }

    /// Makes dropping this call send nothing.
    pub(crate) fn never_cancel(&mut self) {
        self.cancel_through = None;
    }

    /// Makes the cancellation, if one is due, go elsewhere than the request did.
    pub(crate) fn redirect_cancellation(&mut self, outbox: &Outbox) {
        self.cancel_through.iter_mut().for_each(|through| through.clone_from(outbox));
    }

    /// Progress comes first, in order, and then the reply, once.
    pub(crate) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Event> {
        let mut table = lock(&self.peer.calls.table);
        let Table { waiting, closed, .. } = &mut *table;
        let slot = waiting.entry(self.id).or_default();
        if let Some(progress) = slot.progress.as_mut().and_then(Backlog::pop) {
            return Poll::Ready(Event::Progress(progress));
        }
        if let Some(reply) =
            slot.reply.take().or_else(|| closed.clone().map(|closed| Err(Error::Closed(closed))))
        {
            self.cancel_through = None;
            return Poll::Ready(Event::Reply(reply));
        }
        slot.waker = Some(cx.waker().clone());
        Poll::Pending
    }

    pub(crate) async fn reply(&mut self) -> Result<String, Error> {
        loop {
            if let Event::Reply(reply) = poll_fn(|cx| self.poll_event(cx)).await {
                return reply;
            }
        }
    }
}

impl Drop for PendingCall {
    fn drop(&mut self) {
        let slot = lock(&self.peer.calls.table).waiting.remove(&self.id);
        if let (Some(outbox), Some(Slot { reply: None, .. })) = (&self.cancel_through, slot) {
            outbox.push(|bytes| {
                write_notification(bytes, Method::Cancelled.name(), |params| {
                    _ = params.value("requestId", &self.id)
                })
            });
        }
    }
}
