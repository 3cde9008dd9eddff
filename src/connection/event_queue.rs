//! A bounded queue of events for a reader that may be slow.

use std::collections::VecDeque;

use super::Limits;

/// A queue that drops its oldest events to stay within the limits, and counts them.
pub(crate) struct EventQueue<T> {
    events: VecDeque<(T, usize)>,
    bytes: usize,
    /// How many events have been dropped.
    pub missed: u64,
}

impl<T> EventQueue<T> {
    pub(crate) fn push(&mut self, event: T, bytes: usize, limits: &Limits) {
        while (self.events.len() >= limits.queued_events || self.bytes + bytes > limits.queued_bytes)
            && self.pop().is_some()
        {
            self.missed += 1;
        }
        self.bytes += bytes;
        self.events.push_back((event, bytes));
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        let (event, bytes) = self.events.pop_front()?;
        self.bytes -= bytes;
        Some(event)
    }
}

impl<T> Default for EventQueue<T> {
    fn default() -> Self {
        EventQueue { events: VecDeque::new(), bytes: 0, missed: 0 }
    }
}
