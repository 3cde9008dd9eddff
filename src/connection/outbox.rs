//! The queue of messages that wait to be written.

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use tokio::sync::Notify;

use super::outgoing::{Kind, Messages, Queued, write_permitted};
use super::{Budget, Charge};
use crate::json::ObjectWriter;
use crate::negotiation::SendPermit;
use crate::sync::lock;

/// A queue may hold this much however little is left of its budget, so that clients that read what
/// they are sent are still served. A reply of this size needs no reservation.
const ALWAYS_ALLOWED_BYTES: usize = 4 << 10;

/// A queue of messages, which a transport takes all at once.
///
/// A request or a notification gets in only with a [`SendPermit`], and a reply only through the
/// [`Responder`](super::Responder) of a request that was received.
///
/// Queueing never waits and never fails, so that a reply or a cancellation is not lost. The queue
/// stays bounded because senders [`wait_for_room`](Self::wait_for_room) before they take on new work.
///
/// A queue can also have a [budget](Self::set_budget), which it shares with others. A notification
/// or a request that does not fit into that closes the queue, which tells the peer that it missed one.
#[derive(Clone)]
pub(crate) struct Outbox(Arc<Shared>);

struct Shared {
    queue: Mutex<Queue>,
    drained: Notify,
    /// With more bytes than this, the queue counts as full.
    max_bytes: usize,
}

#[derive(Default)]
struct Queue {
    messages: Messages,
    discards_kinds: bool,
    /// The part of the charge of `messages` that is for replies that are still to be queued.
    reserved: usize,
    /// How many messages were queued while the queue was full.
    overflow: usize,
    /// The coalesced notifications among them.
    coalesced: HashSet<Vec<u8>>,
    /// How many [`OutboxGuard`]s there are: one for each reply that is still to come.
    guards: usize,
    close_when_idle: bool,
    close_beyond: Option<usize>,
    closed: bool,
    writer: Option<Waker>,
}

/// Keeps [`Outbox::close_when_idle`] from taking effect until it is dropped.
pub(crate) struct OutboxGuard(Outbox);

impl Outbox {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Outbox(Arc::new(Shared { queue: Mutex::default(), drained: Notify::new(), max_bytes }))
    }

    /// Queues a notification. `params` runs under the queue's lock, so it must only copy.
    pub(crate) fn notify(&self, permit: &SendPermit<'_>, params: impl FnOnce(&mut ObjectWriter<'_>)) {
        self.push(|bytes| write_permitted(bytes, None, permit, params));
    }

    /// Queues a notification whose repetition adds nothing, such as `list_changed`. While the queue
    /// is full, duplicates are dropped.
    pub(crate) fn notify_coalesced(
        &self,
        permit: &SendPermit<'_>,
        params: impl FnOnce(&mut ObjectWriter<'_>),
    ) {
        let mut json = Vec::new();
        let kind = write_permitted(&mut json, None, permit, params);
        let mut queue = lock(&self.0.queue);
        let is_duplicate = self.is_full(&queue) && !queue.coalesced.insert(json.clone());
        if !is_duplicate && !queue.coalesced.is_empty() {
            // For the copy in `coalesced`.
            queue.messages.charge.add(json.len());
        }
        drop(queue);
        if !is_duplicate {
            self.push_copy(kind, &json);
        }
    }

    /// Queues a message that was taken from another outbox, and so has had its permit.
    pub(crate) fn forward(&self, message: Queued<'_>) {
        self.push_copy(message.kind().clone(), message.json());
    }

    fn push_copy(&self, kind: Kind, json: &[u8]) {
        self.push(|bytes| {
            bytes.extend_from_slice(json);
            kind
        });
    }

    /// Queues the message that `write` appends. It runs under the queue's lock, so it must only copy.
    pub(super) fn push(&self, write: impl FnOnce(&mut Vec<u8>) -> Kind) {
        self.update(|queue| {
            if queue.closed {
                return;
            }
            queue.overflow += usize::from(self.is_full(queue));
            let mut from = queue.messages.lines.len();
            let old_capacity = queue.messages.lines.capacity();
            let kind = write(&mut queue.messages.lines);
            if !queue.try_charge(&kind, from, old_capacity) {
                queue.messages.lines.truncate(from);
                queue.messages.lines.shrink_to_fit();
                queue.closed = true;
                return;
            }
            let Messages { lines, kinds, .. } = &mut queue.messages;
            // Raw JSON may span several lines. In JSON these bytes can only be whitespace.
            while let Some(found) = memchr::memchr2(b'\n', b'\r', &lines[from..]) {
                from += found;
                lines[from] = b' ';
            }
            if !queue.discards_kinds {
                kinds.push((kind, lines.len()));
            }
            lines.push(b'\n');
        });
    }

    /// Makes the next message count as `replies` of them in the overflow, because it answers a batch.
    pub(super) fn count_next_as(&self, replies: usize) {
        let mut queue = lock(&self.0.queue);
        if self.is_full(&queue) {
            queue.overflow += replies.saturating_sub(1);
        }
    }

    /// Counts the queued messages in `charge`, also after they are taken and until they are dropped.
    /// The queue must be empty.
    pub(crate) fn set_budget(&self, charge: Charge) {
        lock(&self.0.queue).messages.charge = charge;
    }

    pub(crate) fn budget(&self) -> Budget {
        lock(&self.0.queue).messages.charge.budget().clone()
    }

    /// Reserves room in the budget for a reply of `bytes`. If this fails, reply with a short error instead.
    #[must_use]
    pub(crate) fn try_reserve(&self, bytes: usize) -> bool {
        if bytes <= ALWAYS_ALLOWED_BYTES {
            return true;
        }
        let mut queue = lock(&self.0.queue);
        let Queue { messages: Messages { lines, charge, .. }, reserved, .. } = &mut *queue;
        let before = charge.bytes();
        let fits = charge.try_add(bytes);
        if charge.bytes() > before {
            *reserved += bytes;
            // With room for the envelope too, so that its last byte does not double the buffer.
            lines.reserve(bytes + ALWAYS_ALLOWED_BYTES);
        }
        fits
    }

    /// The size of the messages that wait to be taken.
    pub(crate) fn queued_bytes(&self) -> usize {
        lock(&self.0.queue).messages.lines.len()
    }

    /// Saves the memory for each message's [`Kind`], for a transport that writes all messages alike.
    pub(crate) fn discard_kinds(&self) {
        lock(&self.0.queue).discards_kinds = true;
    }

    /// `None` unless the queue is full. Then, how many messages have been queued since it filled up.
    pub(crate) fn overflow(&self) -> Option<usize> {
        let queue = lock(&self.0.queue);
        (self.is_full(&queue) && !queue.closed).then_some(queue.overflow)
    }

    /// Waits until the queue is not full, or is closed.
    pub(crate) async fn wait_for_room(&self) {
        while self.overflow().is_some() {
            let drained = self.0.drained.notified();
            if self.overflow().is_some() {
                drained.await;
            }
        }
    }

    /// Waits for messages, and swaps them into `taken`. Returns `false` once the queue is closed and empty.
    pub(crate) async fn take(&self, taken: &mut Messages) -> bool {
        taken.lines.clear();
        taken.lines.shrink_to(self.0.max_bytes);
        taken.kinds.clear();
        taken.charge = Charge::default();
        poll_fn(|cx| self.poll_take(cx, taken)).await
    }

    /// As [`take`](Self::take), but `taken` must be empty. Only the last task to poll is woken.
    pub(crate) fn poll_take(&self, cx: &mut Context<'_>, taken: &mut Messages) -> Poll<bool> {
        let mut queue = lock(&self.0.queue);
        if queue.messages.lines.is_empty() && !queue.closed {
            queue.writer = Some(cx.waker().clone());
            return Poll::Pending;
        }
        // Whether the queue is full depends on the budget, so a sender may be waiting even if it is not now.
        let may_have_been_full = queue.messages.lines.len() > self.0.max_bytes.min(ALWAYS_ALLOWED_BYTES);
        let Queue { messages, reserved, .. } = &mut *queue;
        std::mem::swap(&mut messages.lines, &mut taken.lines);
        std::mem::swap(&mut messages.kinds, &mut taken.kinds);
        taken.charge = messages.charge.split_off(*reserved);
        queue.overflow = 0;
        queue.coalesced.clear();
        drop(queue);
        if may_have_been_full {
            self.0.drained.notify_waiters();
        }
        Poll::Ready(!taken.lines.is_empty())
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.0.queue).closed
    }

    /// Closes once more than `bytes` are waiting. This bounds a queue that may never have a reader.
    pub(crate) fn close_beyond(&self, bytes: usize) {
        self.update(|queue| queue.close_beyond = Some(bytes));
    }

    /// Accepts no more messages. Those that are queued can still be taken.
    pub(crate) fn close(&self) {
        self.update(|queue| queue.closed = true);
    }

    /// Closes once every request whose reply goes here has ended.
    pub(crate) fn close_when_idle(&self) {
        self.update(|queue| queue.close_when_idle = true);
    }

    pub(super) fn guard(&self) -> OutboxGuard {
        lock(&self.0.queue).guards += 1;
        OutboxGuard(self.clone())
    }

    /// As [`close_when_idle`](Self::close_when_idle), but not before the returned guard is dropped.
    pub(crate) fn close_after_guard(&self) -> OutboxGuard {
        self.update(|queue| (queue.guards, queue.close_when_idle) = (queue.guards + 1, true));
        OutboxGuard(self.clone())
    }

    fn is_full(&self, queue: &Queue) -> bool {
        let Messages { lines, charge, .. } = &queue.messages;
        lines.len() > self.0.max_bytes || (lines.len() > ALWAYS_ALLOWED_BYTES && charge.is_under_pressure())
    }

    /// Applies `change`, closes the queue if that is now due, and wakes the tasks that wait.
    fn update(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = lock(&self.0.queue);
        change(&mut queue);
        let bytes = queue.messages.lines.len();
        queue.closed |= queue.close_when_idle && queue.guards == 0;
        queue.closed |= queue.close_beyond.is_some_and(|max| bytes > max);
        let closed = queue.closed;
        let writer = if closed || bytes > 0 { queue.writer.take() } else { None };
        drop(queue);
        if let Some(writer) = writer {
            writer.wake();
        }
        if closed {
            self.0.drained.notify_waiters();
        }
    }
}

impl Queue {
    /// Charges for the message that was just written at the offset `start`. Returns whether it fits.
    ///
    /// A reply is charged its size. Other messages pile up, so they are charged what the buffer grew by.
    fn try_charge(&mut self, kind: &Kind, start: usize, old_capacity: usize) -> bool {
        let Messages { lines, charge, .. } = &mut self.messages;
        let growth = lines.capacity().saturating_sub(old_capacity);
        if matches!(kind, Kind::Result | Kind::Error { .. }) {
            let bytes = lines.len() - start;
            let reserved = self.reserved.min(bytes);
            self.reserved -= reserved;
            charge.add(bytes - reserved);
        } else if lines.len() <= ALWAYS_ALLOWED_BYTES {
            charge.add(growth);
        } else if growth > 0 {
            return charge.try_add(growth);
        }
        true
    }
}

impl std::ops::Deref for OutboxGuard {
    type Target = Outbox;

    fn deref(&self) -> &Outbox {
        &self.0
    }
}

impl Drop for OutboxGuard {
    fn drop(&mut self) {
        self.0.update(|queue| queue.guards -= 1);
    }
}
