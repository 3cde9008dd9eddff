//! Whether the record's copy of a list can still be trusted.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use crate::sync::lock;

/// What a `ttlMs` of 0 counts as, unless definitions are pinned. Most servers send 0 by default.
const MIN_TTL: Duration = Duration::from_secs(1);

/// The age of one list.
#[derive(Default)]
pub(super) struct Freshness {
    /// Counts the signs that the list has changed, such as `list_changed` notifications.
    version: AtomicU64,
    last_listing: Mutex<Option<LastListing>>,
}

/// A moment, with the list's version at that moment.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    at: Instant,
    version: u64,
}

#[derive(Clone, Copy)]
struct LastListing {
    requested: Mark,
    /// When it arrived, and its `ttlMs`, if it had one.
    ttl: Option<(Instant, Duration)>,
}

impl Freshness {
    pub(super) fn now(&self) -> Mark {
        Mark { at: Instant::now(), version: self.version() }
    }

    pub(super) fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    pub(super) fn invalidate(&self) {
        self.version.fetch_add(1, Ordering::AcqRel);
    }

    /// Notes a listing that has just arrived.
    pub(super) fn set_listed(&self, requested: Mark, ttl: Option<Duration>) {
        *lock(&self.last_listing) =
            Some(LastListing { requested, ttl: ttl.map(|ttl| (Instant::now(), ttl)) });
    }

    pub(super) fn has_been_listed(&self) -> bool {
        lock(&self.last_listing).is_some()
    }

    /// Whether the list was invalidated after the last listing was requested.
    pub(super) fn is_invalidated(&self) -> bool {
        let version = self.version();
        version > 0 && lock(&self.last_listing).is_none_or(|last| last.requested.version != version)
    }

    /// Whether the list is missing, invalidated or past its `ttlMs`. If `is_strict`, a `ttlMs` of 0
    /// is taken literally.
    pub(super) fn is_stale(&self, is_strict: bool) -> bool {
        let has_expired = |(arrived, ttl): (Instant, Duration)| {
            arrived.elapsed() >= if ttl.is_zero() && !is_strict { MIN_TTL } else { ttl }
        };
        let last = *lock(&self.last_listing);
        last.is_none_or(|last| last.requested.version != self.version() || last.ttl.is_some_and(has_expired))
    }

    /// Whether the last listing was requested after `mark`, and so is as good as a new one.
    pub(super) fn was_listed_since(&self, mark: Mark) -> bool {
        lock(&self.last_listing)
            .is_some_and(|last| last.requested.at > mark.at && last.requested.version >= mark.version)
    }

    /// For a new negotiation: it has no listing, and counts versions from the same number. So a change
    /// that is announced during that negotiation invalidates its listing after [`adopt`](Self::adopt).
    pub(super) fn draft(&self) -> Self {
        Freshness { version: self.version().into(), last_listing: Mutex::default() }
    }

    pub(super) fn adopt(&self, draft: &Freshness) {
        *lock(&self.last_listing) = *lock(&draft.last_listing);
    }
}
