//! Sends the reply to one of the peer's requests, alone or as part of a batch.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::envelope::Id;
use super::outbox::OutboxGuard;
use super::outgoing::{Kind, write_reply};
use super::{IncomingRequest, Outbox, Peer};
use crate::protocol::RpcError;
use crate::sync::{lock, spawn_boxed};
use crate::text::Escaped;

/// The size above which an error that no handler made is cut. A larger one only echoes the request.
const MAX_ERROR_BYTES: usize = 16 << 10;

/// The right to answer one request, once: at once, or from a task of its own.
pub(crate) struct Responder {
    pub(super) peer: Arc<Peer>,
    pub(super) id: Id,
    pub(super) destination: Destination,
    /// The size of the request's parameters.
    pub(super) bytes: usize,
}

/// Where a reply goes.
pub(super) struct Destination {
    outbox: OutboxGuard,
    batch: Option<Arc<Batch>>,
}

/// Gathers the replies to a batch. Dropping it, after the last reply, sends them as one array.
pub(super) struct Batch {
    outbox: OutboxGuard,
    replies: Mutex<Vec<u8>>,
    peer: Arc<Peer>,
    /// How many messages the batch had.
    messages: usize,
}

impl Responder {
    /// Queues a small reply, even if the peer reads nothing. Use [`spawn`](Self::spawn) for a large one.
    pub(crate) fn reply(self, outcome: Result<&str, &RpcError>) {
        let size = |error: &RpcError| {
            error.message.len() + error.data.as_ref().map_or(0, |data| data.as_str().len())
        };
        let cut = outcome.err().filter(|error| size(error) > MAX_ERROR_BYTES);
        let cut = cut.map(|error| RpcError::new(error.code, Escaped::long(&error.message)));
        self.destination.send(Some(Some(&self.id)), cut.as_ref().map_or(outcome, Err));
    }

    pub(crate) fn id(&self) -> &Id {
        &self.id
    }

    /// Whether the peer has left so much output unread that the outbox is full.
    pub(crate) fn is_outbox_full(&self) -> bool {
        self.destination.outbox.overflow().is_some()
    }

    /// Runs a future on a task of its own, and replies with its output: a result as JSON text, or an
    /// error. The future is dropped if the request is cancelled, and a panic in it fails only this request.
    ///
    /// `prepare` runs at once, and returns a closure that makes the future. That closure is called
    /// inside the task, because a future that is moved into a task takes its size twice.
    ///
    /// `subscriptions` is how many subscriptions the request holds while it runs.
    pub(crate) fn spawn<W, F>(self, subscriptions: usize, prepare: impl FnOnce(Arc<IncomingRequest>) -> W)
    where
        W: FnOnce() -> F + Send + 'static,
        F: Future<Output = Result<String, RpcError>> + Send,
    {
        let Responder { peer, id, destination, bytes } = self;
        let request = IncomingRequest::new(peer, id, destination.outbox.clone(), subscriptions, bytes);
        let registration = match request.register() {
            Ok(registration) => registration,
            Err(error) => return destination.send(Some(Some(&request.id)), Err(&error)),
        };
        let work = prepare(Arc::clone(&request));
        spawn_boxed(async move {
            let outcome = request.run(work).await;
            drop(registration);
            if let Some(outcome) = outcome.filter(|_| !request.is_cancelled()) {
                destination.send(Some(Some(&request.id)), outcome.as_deref());
            }
        });
    }
}

impl Destination {
    pub(super) fn new(outbox: &Outbox, batch: Option<&Arc<Batch>>) -> Self {
        Destination { outbox: outbox.guard(), batch: batch.cloned() }
    }

    /// `id` is absent, `null` or an [`Id`].
    pub(super) fn send(&self, id: Option<Option<&Id>>, outcome: Result<&str, &RpcError>) {
        match &self.batch {
            Some(batch) => batch.add(id, outcome),
            None => self.outbox.push(|bytes| write_reply(bytes, id, outcome)),
        }
    }
}

impl Batch {
    pub(super) fn new(peer: &Arc<Peer>, outbox: &Outbox, messages: usize) -> Arc<Self> {
        Arc::new(Batch {
            outbox: outbox.guard(),
            replies: Mutex::default(),
            peer: Arc::clone(peer),
            messages,
        })
    }

    fn add(&self, id: Option<Option<&Id>>, outcome: Result<&str, &RpcError>) {
        let mut replies = lock(&self.replies);
        let (before, total) = (replies.len(), &self.peer.incoming.batched_bytes);
        let separator = if replies.is_empty() { b'[' } else { b',' };
        replies.push(separator);
        let fits =
            total.load(Ordering::Relaxed) + outcome.map_or(0, str::len) <= self.peer.limits.message_bytes;
        let too_large =
            RpcError::internal("the replies to this batch are too large; send its requests one by one");
        write_reply(&mut replies, id, if fits { outcome } else { Err(&too_large) });
        total.fetch_add(replies.len() - before, Ordering::Relaxed);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let replies = lock(&self.replies);
        self.peer.incoming.batched_bytes.fetch_sub(replies.len(), Ordering::Relaxed);
        if !replies.is_empty() {
            self.outbox.count_next_as(self.messages);
            self.outbox.push(|bytes| {
                bytes.extend(replies.iter().chain(b"]"));
                Kind::Result
            });
        }
    }
}
