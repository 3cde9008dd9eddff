//! Wakes those who wait for a task to change.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::sync::lock;

/// The watches of this replica, by the id of each task that they watch, and then by their address.
#[derive(Default)]
pub(super) struct Watchers(Mutex<HashMap<String, HashMap<usize, Arc<Changes>>>>);

/// The tasks that have changed since one watch last looked.
#[derive(Default)]
struct Changes {
    ids: Mutex<BTreeSet<String>>,
    on_change: Notify,
}

/// Watches some tasks until it is dropped. Make it before reading them, so that no change is missed.
pub(super) struct Watch<'a> {
    watchers: &'a Watchers,
    changes: Arc<Changes>,
    ids: BTreeSet<String>,
    /// How often to look for the changes of other replicas, if there can be any.
    poll_interval: Option<Duration>,
    last_poll: Instant,
}

impl Watchers {
    pub(super) fn watch(&self, ids: BTreeSet<String>, poll_interval: Option<Duration>) -> Watch<'_> {
        let (changes, mut table) = (Arc::<Changes>::default(), lock(&self.0));
        for id in &ids {
            table.entry(id.clone()).or_default().insert(Arc::as_ptr(&changes).addr(), Arc::clone(&changes));
        }
        Watch { watchers: self, changes, ids, poll_interval, last_poll: Instant::now() }
    }

    /// Says that this replica has changed the task `id`.
    pub(super) fn wake(&self, id: &str) {
        for changes in lock(&self.0).get(id).into_iter().flat_map(HashMap::values) {
            lock(&changes.ids).insert(id.to_owned());
            changes.on_change.notify_one();
        }
    }
}

impl Watch<'_> {
    /// Waits until some tasks may have changed, and returns their ids. It is cancel safe.
    pub(super) async fn changed(&mut self) -> BTreeSet<String> {
        let next_poll = self.last_poll + self.poll_interval.unwrap_or_default();
        tokio::select! {
            biased;
            () = sleep_until(next_poll), if self.poll_interval.is_some() && !self.ids.is_empty() => {
                self.last_poll = Instant::now();
                self.ids.clone()
            }
            () = self.changes.on_change.notified() => std::mem::take(&mut lock(&self.changes.ids)),
        }
    }

    /// Stops watching the task `id`.
    pub(super) fn remove(&mut self, id: &str) {
        self.ids.remove(id);
        let mut table = lock(&self.watchers.0);
        let Some(watches) = table.get_mut(id) else { return };
        watches.remove(&Arc::as_ptr(&self.changes).addr());
        if watches.is_empty() {
            table.remove(id);
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        std::mem::take(&mut self.ids).iter().for_each(|id| self.remove(id));
    }
}
