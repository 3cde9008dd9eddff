//! A limit on the memory that all the clients of one endpoint can make it keep.
//!
//! Whatever keeps bytes for a client holds a [`Charge`] for them. Two rules stop some clients from
//! using up the budget for all. Large charges cannot use its last sixteenth, which is left for small
//! requests. And sessions and subscriptions, which may last for hours, can use only half of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A charge up to this size may use the part of the budget that is left for small requests.
const MAX_SMALL_CHARGE: usize = 64 << 10;

/// How many bytes are charged to a budget.
#[derive(Default)]
pub(crate) struct Usage {
    total: AtomicUsize,
    /// The part of `total` that sessions and subscriptions hold.
    long_lived: AtomicUsize,
}

/// A limit on a [`Usage`]. The default budget is unlimited, and counts nothing.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    usage: Option<Arc<Usage>>,
    max: usize,
    /// The size of the largest message, which must fit if nothing else is charged.
    max_message: usize,
}

/// Bytes that count against a budget until this is dropped.
#[derive(Default)]
pub(crate) struct Charge {
    budget: Budget,
    is_long_lived: bool,
    bytes: usize,
}

impl Budget {
    pub(crate) fn new(usage: &Arc<Usage>, max: usize, max_message: usize) -> Self {
        Budget { usage: Some(Arc::clone(usage)), max: max.max(max_message), max_message }
    }

    /// An empty charge, for the body or the output of a request.
    pub(crate) fn charge(self) -> Charge {
        Charge { budget: self, is_long_lived: false, bytes: 0 }
    }

    /// An empty charge, for what a session or a subscription keeps.
    pub(crate) fn long_lived_charge(self) -> Charge {
        Charge { budget: self, is_long_lived: true, bytes: 0 }
    }

    /// By how many bytes the usage is above three quarters of the limit. While it is above, queues
    /// stop growing, and clients that make no progress are dropped early.
    pub(crate) fn pressure(&self) -> usize {
        self.usage.as_ref().map_or(0, |usage| above_three_quarters(&usage.total, self.max))
    }
}

impl Charge {
    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the budget, or the half of it that a long-lived charge may use, is three quarters full.
    pub(crate) fn is_under_pressure(&self) -> bool {
        let Budget { usage: Some(usage), max, .. } = &self.budget else { return false };
        self.budget.pressure() > 0
            || (self.is_long_lived && above_three_quarters(&usage.long_lived, max / 2) > 0)
    }

    /// Adds `bytes` and returns `true`, unless that would pass the limit.
    #[must_use]
    pub(crate) fn try_add(&mut self, bytes: usize) -> bool {
        let Budget { usage: Some(usage), max, max_message } = &self.budget else { return true };
        let is_small = self.bytes.saturating_add(bytes) <= MAX_SMALL_CHARGE;
        let usable = |max: usize| if is_small { max } else { max - max / 16 };
        let try_add = |counter: &AtomicUsize, max: usize| {
            let add = |used: usize| used.checked_add(bytes).filter(|used| *used <= max);
            counter.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
        };
        if !try_add(&usage.total, usable(*max).max(*max_message)) {
            return false;
        }
        if self.is_long_lived && !try_add(&usage.long_lived, usable(max / 2)) {
            usage.total.fetch_sub(bytes, Ordering::Relaxed);
            return false;
        }
        self.bytes += bytes;
        true
    }

    /// Adds `bytes` even if that passes the limit. It is for small messages that must not be lost.
    pub(crate) fn add(&mut self, bytes: usize) {
        if self.budget.usage.is_some() {
            self.counters().for_each(|counter| _ = counter.fetch_add(bytes, Ordering::Relaxed));
            self.bytes += bytes;
        }
    }

    pub(crate) fn release(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        if bytes > 0 {
            self.counters().for_each(|counter| _ = counter.fetch_sub(bytes, Ordering::Relaxed));
            self.bytes -= bytes;
        }
    }

    /// Moves all but `keep` bytes to a new charge.
    pub(super) fn split_off(&mut self, keep: usize) -> Charge {
        let bytes = self.bytes.saturating_sub(keep);
        self.bytes -= bytes;
        Charge { budget: self.budget.clone(), is_long_lived: self.is_long_lived, bytes }
    }

    fn counters(&self) -> impl Iterator<Item = &AtomicUsize> {
        let count = 1 + usize::from(self.is_long_lived);
        self.budget.usage.iter().flat_map(|usage| [&usage.total, &usage.long_lived]).take(count)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.release(self.bytes);
    }
}

fn above_three_quarters(used: &AtomicUsize, max: usize) -> usize {
    used.load(Ordering::Relaxed).saturating_sub(max - max / 4)
}
