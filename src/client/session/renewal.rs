//! The signals between the calls that need a new negotiation and the task that makes one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use crate::error::Error;
use crate::sync::lock;

/// Errors for one method cause a new negotiation at most this often. Otherwise a server that
/// advertises a method and lacks it would cause one for each call.
const MIN_RECHECK_INTERVAL: Duration = Duration::from_secs(30);

/// After the server was refused, calls get that same error for this long without a new attempt.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Renewal {
    /// Whether the task runs. It does not while connecting, nor for the draft that a renewal works on.
    is_enabled: AtomicBool,
    requested: Notify,
    /// Why and when the last attempt failed, or `None` if it succeeded.
    outcome: watch::Sender<Option<(Arc<Error>, Instant)>>,
    /// One more than the last generation of the session that the transport has reported as lost.
    lost_before: AtomicU64,
    /// When each method's error last caused a new negotiation.
    last_recheck: Mutex<HashMap<&'static str, Instant>>,
}

impl Renewal {
    /// Notes that the task runs. Returns `false` if it did already.
    pub(crate) fn enable(&self) -> bool {
        !self.is_enabled.swap(true, Ordering::AcqRel)
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.is_enabled.load(Ordering::Acquire)
    }

    /// Notes that the server is known, and not only suspected, to have dropped this negotiation.
    pub(crate) fn note_lost(&self, generation: u64) {
        self.lost_before.fetch_max(generation + 1, Ordering::AcqRel);
    }

    pub(crate) fn was_lost(&self, generation: u64) -> bool {
        generation < self.lost_before.load(Ordering::Acquire)
    }

    /// Wakes the task.
    pub(super) fn request(&self) {
        self.requested.notify_one();
    }

    /// For the task: waits until a new negotiation is requested.
    pub(crate) async fn requested(&self) {
        self.requested.notified().await;
    }

    /// For the task: tells every waiting call how an attempt ended.
    pub(crate) async fn finish(&self, outcome: Result<(), Arc<Error>>) {
        // This attempt also answers the requests that were made during it, so they are cleared.
        let _ = tokio::time::timeout(Duration::ZERO, self.requested()).await;
        self.outcome.send_replace(outcome.err().map(|error| (error, Instant::now())));
    }

    /// If the session `is_expired`, requests an attempt and waits for its outcome.
    pub(super) async fn wait(&self, is_expired: impl FnOnce() -> bool) -> Result<(), Arc<Error>> {
        // Subscribed first, so that an attempt that ends right after the check is not missed.
        let mut outcome = self.outcome.subscribe();
        if !is_expired() {
            return Ok(());
        }
        if let Some((error, at)) = &*outcome.borrow()
            && matches!(**error, Error::Negotiation(_))
            && at.elapsed() < REFUSAL_LIFETIME
        {
            return Err(Arc::clone(error));
        }
        self.request();
        let _ = outcome.changed().await;
        outcome.borrow().clone().map_or(Ok(()), |(error, _)| Err(error))
    }

    /// Whether an error for `method` may cause a new negotiation now. If so, this notes that it does.
    pub(super) fn is_recheck_due(&self, method: &'static str) -> bool {
        let mut last_recheck = lock(&self.last_recheck);
        let is_due = last_recheck.get(method).is_none_or(|last| last.elapsed() > MIN_RECHECK_INTERVAL);
        if is_due {
            last_recheck.insert(method, Instant::now());
        }
        is_due
    }
}
