//! JSON-RPC between two ends, for either role and any transport: ids, cancellation and backpressure.
//!
//! A transport gives each incoming message to a [`Reader`], and drains an [`Outbox`]. The layer above
//! implements [`MessageHandler`] for the peer's requests and notifications, and makes its own
//! requests with a [`PendingCall`].

mod budget;
mod calls;
mod envelope;
mod event_queue;
mod incoming;
mod limits;
mod listener;
mod outbox;
mod outgoing;
mod read_error;
mod reader;
mod repair;
mod responder;
mod span;

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};

use tokio::sync::SemaphorePermit;

pub(crate) use budget::{Budget, Charge, Usage};
pub(crate) use calls::{CallEvent, PendingCall};
pub(crate) use envelope::Id;
pub(crate) use event_queue::EventQueue;
pub(crate) use incoming::IncomingRequest;
pub use limits::Limits;
pub(crate) use listener::Listener;
pub(crate) use outbox::Outbox;
pub(crate) use outgoing::{Header, Kind, Messages, Queued, error_without_id};
pub(crate) use read_error::{ReadError, text_within_limits};
pub(crate) use reader::Reader;
pub(crate) use repair::repair_message;
pub(crate) use responder::Responder;
pub(crate) use span::RequestSpan;

use crate::Role;
use crate::error::{Closed, PeerOutput};
use crate::revision::Revision;
use crate::sync::lock;

/// What a role does with the peer's messages. It must not block: slow work is spawned.
pub(crate) trait MessageHandler: Sync {
    /// `params` is the text of a JSON object.
    fn request(&self, method: &str, params: &str, responder: Responder);
    fn notification(&self, method: &str, params: &str);
    /// No more messages will come. This may be called twice.
    fn closed(&self) {}
}

/// The state of one connection, which the transport and the role share.
pub(crate) struct Peer {
    /// Our own role.
    role: Role,
    pub limits: Limits,
    /// For messages that belong to no request of the peer's.
    pub outbox: Outbox,
    pub output: Mutex<PeerOutput>,
    /// Our requests that wait for a reply.
    pub calls: calls::Calls,
    /// The peer's requests that we are working on.
    pub incoming: incoming::IncomingRequests,
    /// An index into [`Revision::ALL`], or past its end while none is agreed.
    revision: AtomicU8,
}

impl Peer {
    pub(crate) fn new(role: Role, limits: Limits) -> Arc<Self> {
        Arc::new(Peer {
            role,
            limits,
            outbox: Outbox::new(limits.queued_bytes),
            output: Mutex::default(),
            calls: calls::Calls::new(limits.requests_in_flight),
            incoming: incoming::IncomingRequests::default(),
            revision: AtomicU8::new(u8::MAX),
        })
    }

    /// Framing depends on the revision in two ways: batches, and errors that have no id.
    pub(crate) fn set_revision(&self, revision: Revision) {
        self.revision.store(revision as u8, Ordering::Relaxed);
    }

    pub(crate) fn revision(&self) -> Option<Revision> {
        Revision::ALL.get(usize::from(self.revision.load(Ordering::Relaxed))).copied()
    }

    /// Backpressure for our own requests: waits until one more may be in flight, and the outbox has room.
    /// The request counts as in flight for as long as the result is held.
    pub(crate) async fn wait_to_send(&self) -> Option<SemaphorePermit<'_>> {
        let slot = self.calls.in_flight.acquire().await.ok();
        self.outbox.wait_for_room().await;
        slot
    }

    /// Fails our calls, now and from now on, and cancels the peer's requests. If this is called
    /// twice, the first reason is kept.
    pub(crate) fn close(&self, reason: Closed) {
        self.calls.close(reason);
        self.incoming.cancel_all();
        self.outbox.close();
    }

    /// The peer's process has ended, and another will follow. Fails our calls until
    /// [`resume`](Self::resume), and cancels the peer's requests.
    pub(crate) fn suspend(&self, reason: &Closed) {
        self.calls.suspend(reason);
        self.discard_work();
    }

    /// Prepares for a new process of the peer's, which is sent nothing that was meant for the last one.
    pub(crate) fn resume(&self) {
        self.discard_work();
        self.revision.store(u8::MAX, Ordering::Relaxed);
        self.calls.resume();
    }

    /// Drops what an earlier process wrote, so that no error about the next one quotes it.
    pub(crate) fn forget_output(&self) {
        *lock(&self.output) = PeerOutput::default();
    }

    fn discard_work(&self) {
        self.incoming.cancel_all();
        let _ = self.outbox.poll_take(&mut Context::from_waker(Waker::noop()), &mut Messages::default());
    }

    /// Fails our calls, but lets the peer's running requests answer before the outbox closes.
    pub(crate) fn close_gracefully(&self, reason: Closed) {
        self.calls.close(reason);
        self.outbox.close_when_idle();
    }
}
