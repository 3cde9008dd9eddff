//! The messages that wait to be written.

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use tokio::sync::Notify;

use super::lock;

/// A queue of lines, one message each, which a transport takes all at once.
///
/// A push never waits and never fails, so that a reply or a cancellation is not lost. The bound
/// comes from senders awaiting [`room`](Self::room) before they take on new work.
#[derive(Clone)]
pub(crate) struct Outbox(Arc<Shared>);

struct Shared {
    queue: Mutex<Queue>,
    drained: Notify,
    most_bytes: usize,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    /// How many messages were pushed while the queue was full.
    overdrawn: usize,
    /// Those of them that need be sent only once.
    sent_once: HashSet<Vec<u8>>,
    /// Replies that are still to come.
    holds: usize,
    close_when_idle: bool,
    close_beyond: Option<usize>,
    closed: bool,
    writer: Option<Waker>,
}

/// Keeps [`Outbox::close_when_idle`] from taking effect.
pub(crate) struct Hold(Outbox);

impl Outbox {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Outbox(Arc::new(Shared { queue: Mutex::default(), drained: Notify::new(), most_bytes }))
    }

    /// Queues the message that `write` appends. It runs under the lock, so it must only copy.
    pub(crate) fn push(&self, write: impl FnOnce(&mut Vec<u8>)) {
        self.update(|queue| {
            if queue.closed {
                return;
            }
            let start = queue.bytes.len();
            queue.overdrawn += usize::from(start > self.0.most_bytes);
            write(&mut queue.bytes);
            // Raw JSON may have been laid out on several lines. In JSON, these bytes can only be spacing.
            let mut from = start;
            while let Some(found) = memchr::memchr2(b'\n', b'\r', &queue.bytes[from..]) {
                from += found;
                queue.bytes[from] = b' ';
            }
            queue.bytes.push(b'\n');
        });
    }

    /// Makes the next push count as that many `messages`, if the queue is full.
    pub(super) fn count_as(&self, messages: usize) {
        let mut queue = lock(&self.0.queue);
        if queue.bytes.len() > self.0.most_bytes {
            queue.overdrawn += messages.saturating_sub(1);
        }
    }

    /// For a notice that says no more when it is repeated. While the queue is full, repeats are dropped.
    pub(crate) fn push_notice(&self, write: impl FnOnce(&mut Vec<u8>)) {
        let mut message = Vec::new();
        write(&mut message);
        let mut queue = lock(&self.0.queue);
        let is_repeat = queue.bytes.len() > self.0.most_bytes && !queue.sent_once.insert(message.clone());
        drop(queue);
        if !is_repeat {
            self.push(|bytes| bytes.extend_from_slice(&message));
        }
    }

    /// How many messages were pushed while the queue was full, if it is full.
    pub(crate) fn overdrawn(&self) -> Option<usize> {
        let queue = lock(&self.0.queue);
        (queue.bytes.len() > self.0.most_bytes && !queue.closed).then_some(queue.overdrawn)
    }

    /// Waits until the queue is not full, or is closed.
    pub(crate) async fn room(&self) {
        while self.overdrawn().is_some() {
            let drained = self.0.drained.notified();
            if self.overdrawn().is_some() {
                drained.await;
            }
        }
    }

    /// Waits for lines, and swaps them into `batch`. `false` once the queue is closed and empty.
    pub(crate) async fn take(&self, batch: &mut Vec<u8>) -> bool {
        batch.clear();
        batch.shrink_to(self.0.most_bytes);
        poll_fn(|cx| self.poll_take(cx, batch)).await
    }

    /// As [`take`](Self::take), into a `batch` that is empty. Only the last to poll is woken.
    pub(crate) fn poll_take(&self, cx: &mut Context<'_>, batch: &mut Vec<u8>) -> Poll<bool> {
        let mut queue = lock(&self.0.queue);
        if queue.bytes.is_empty() && !queue.closed {
            queue.writer = Some(cx.waker().clone());
            return Poll::Pending;
        }
        std::mem::swap(&mut queue.bytes, batch);
        queue.overdrawn = 0;
        queue.sent_once.clear();
        drop(queue);
        if batch.len() > self.0.most_bytes {
            self.0.drained.notify_waiters();
        }
        Poll::Ready(!batch.is_empty())
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.0.queue).closed
    }

    /// Closes once more than `bytes` are waiting. It bounds a queue that may never have a reader.
    pub(crate) fn close_beyond(&self, bytes: usize) {
        self.update(|queue| queue.close_beyond = Some(bytes));
    }

    /// Takes no more messages. Those that are queued can still be taken.
    pub(crate) fn close(&self) {
        self.update(|queue| queue.closed = true);
    }

    /// Closes once every request that answers here has ended.
    pub(crate) fn close_when_idle(&self) {
        self.update(|queue| queue.close_when_idle = true);
    }

    pub(crate) fn hold(&self) -> Hold {
        lock(&self.0.queue).holds += 1;
        Hold(self.clone())
    }

    /// Makes the queue close once this hold, and every request that answers here, has ended.
    pub(crate) fn hold_until_idle(&self) -> Hold {
        self.update(|queue| (queue.holds, queue.close_when_idle) = (queue.holds + 1, true));
        Hold(self.clone())
    }

    fn update(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = lock(&self.0.queue);
        change(&mut queue);
        queue.closed |= queue.close_when_idle && queue.holds == 0;
        queue.closed |= queue.close_beyond.is_some_and(|most| queue.bytes.len() > most);
        let closed = queue.closed;
        let writer = if closed || !queue.bytes.is_empty() { queue.writer.take() } else { None };
        drop(queue);
        if let Some(writer) = writer {
            writer.wake();
        }
        if closed {
            self.0.drained.notify_waiters();
        }
    }
}

impl std::ops::Deref for Hold {
    type Target = Outbox;

    fn deref(&self) -> &Outbox {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.update(|queue| queue.holds -= 1);
    }
}
