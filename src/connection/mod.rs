//! JSON-RPC between two ends, for either role and any transport: ids, cancellation and backpressure.
//!
//! A transport hands each incoming message to [`Peer::receive`], and drains an [`Outbox`]. Above,
//! a [`Receiver`] is given requests and notifications, and [`Peer::call`] makes our own.

mod backlog;
mod calls;
mod cursor;
mod envelope;
mod error;
mod incoming;
mod limits;
mod outbox;
mod receive;
mod skim;

use std::pin::Pin;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use backlog::Backlog;
pub(crate) use calls::{Event, PendingCall};
pub(crate) use cursor::{Cursor, text, unless_null};
pub(crate) use envelope::{Members, Outline, write_notification, write_reply};
pub(crate) use error::Output;
pub use error::{Closed, Error};
pub(crate) use incoming::{Incoming, Responder};
pub use limits::Limits;
pub(crate) use outbox::Outbox;
pub(crate) use receive::Fault;
pub(crate) use skim::Skim;

use crate::Role;
use crate::revision::Revision;

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// What a role does with the other end's messages. It must not block: slow work is spawned.
pub(crate) trait Receiver: Sync {
    /// `params` is the text of a JSON object.
    fn request(&self, method: &str, params: &str, responder: Responder);
    fn notification(&self, method: &str, params: &str);
    /// No more messages will come. This may be called twice.
    fn closed(&self) {}
}

/// The other end of one conversation.
pub(crate) struct Peer {
    /// Our own role.
    role: Role,
    pub limits: Limits,
    /// For messages that belong to no request of the peer's.
    pub outbox: Outbox,
    pub output: Mutex<Output>,
    calls: calls::Calls,
    running: incoming::Running,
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
            running: incoming::Running::default(),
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

    /// Fails our calls, now and from now on, and cancels the peer's. The first `closed` is kept.
    pub(crate) fn close(&self, closed: Closed) {
        self.calls.close(closed);
        self.running.cancel_all();
        self.outbox.close();
    }

    /// Cancels the peer's requests, whose session is gone.
    #[cfg(feature = "http-client")]
    pub(crate) fn cancel_incoming(&self) {
        self.running.cancel_all();
    }

    /// Nothing more will come in, but what is running may still answer.
    pub(crate) fn wind_down(&self, closed: Closed) {
        self.calls.close(closed);
        self.outbox.close_when_idle();
    }
}

/// No user code runs under our locks, and each update leaves the data whole, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
