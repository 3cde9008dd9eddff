//! The stream of a host's events.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use crate::events::Event;
use crate::slot::Slot;

/// The status and the drift of all of a host's servers. It does not keep the host open.
///
/// It begins with each server's present state. A reader that falls 1,024 events behind gets that again in
/// place of what it missed. So an event can repeat, and the last word on a server is never lost.
#[must_use = "read the events with `next`"]
pub struct Events {
    slots: Vec<Arc<Slot>>,
    present_state: VecDeque<Event>,
    changes: broadcast::Receiver<Event>,
    /// Its sender is dropped when the last server has ended.
    running: watch::Receiver<()>,
}

impl Events {
    pub(crate) const CAPACITY: usize = 1024;

    /// The next event, or `None` once the host has been closed or dropped. Dropping this future loses none.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.present_state.pop_front() {
                return Some(event);
            }
            let change = tokio::select! {
                biased;
                change = self.changes.recv() => change,
                _ = self.running.changed() => return None,
            };
            match change {
                Ok(event) => return Some(event),
                Err(RecvError::Closed) => return None,
                Err(RecvError::Lagged(_)) => {
                    self.changes = self.changes.resubscribe();
                    self.read_present_state();
                }
            }
        }
    }

    pub(crate) fn new(
        slots: Vec<Arc<Slot>>,
        changes: broadcast::Receiver<Event>,
        running: watch::Receiver<()>,
    ) -> Self {
        let mut events = Events { slots, present_state: VecDeque::new(), changes, running };
        events.read_present_state();
        events
    }

    fn read_present_state(&mut self) {
        self.present_state = self.slots.iter().flat_map(|slot| slot.as_events()).collect();
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
