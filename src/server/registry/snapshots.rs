//! Keeps what the `list_resources` handlers returned while a client pages through it, so that they
//! do not run again for each page.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::cursor::ListedCursor;
use crate::connection::Charge;
use crate::revision::Revision;
use crate::server::request::Request;
use crate::sync::lock;

/// How long a client may take between two pages before the handlers run again.
const MAX_IDLE: Duration = Duration::from_secs(60);
const MAX_SNAPSHOTS: usize = 1024;

/// The listings that are under way. It is only a cache: without its snapshot, a listing goes on
/// from the URI in its cursor.
#[derive(Default)]
pub(super) struct Snapshots {
    /// The least recently used is first.
    cached: Mutex<VecDeque<Cached>>,
}

struct Cached {
    /// Random, because whoever knows it is shown the snapshot without the handlers being asked.
    id: u128,
    caller: Option<Arc<str>>,
    revision: Revision,
    snapshot: Arc<Snapshot>,
    last_used: Instant,
    _charge: Charge,
}

/// The results of one run of the handlers.
#[derive(Default)]
pub(super) struct Snapshot {
    /// The JSON text of each resource, one after another.
    json: String,
    /// Where each of them ends.
    ends: Vec<usize>,
}

impl Snapshots {
    /// The snapshot `id`, if it is still cached and was made for the same caller and revision.
    pub(super) fn find(&self, id: u128, request: &Request) -> Option<Arc<Snapshot>> {
        let mut cached = lock(&self.cached);
        cached.retain(|entry| entry.last_used.elapsed() < MAX_IDLE);
        let index = cached.iter().position(|entry| {
            entry.id == id
                && entry.caller == request.transport.caller
                && entry.revision == request.client.revision
        })?;
        let entry = cached.remove(index)?;
        let snapshot = Arc::clone(&entry.snapshot);
        cached.push_back(Cached { last_used: Instant::now(), ..entry });
        Some(snapshot)
    }

    /// Caches `snapshot` and returns its id, unless there is no room for it. All snapshots together
    /// may be as large as one message, which is also the limit on all the pages of one list.
    pub(super) fn insert(&self, snapshot: &Arc<Snapshot>, request: &Request) -> Option<u128> {
        let mut room = request.config.settings.limits.message_bytes.checked_sub(snapshot.bytes())?;
        let mut id = [0; 16];
        getrandom::fill(&mut id).ok()?;
        let (id, mut charge) =
            (u128::from_ne_bytes(id), request.incoming.outbox.budget().long_lived_charge());

        let mut cached = lock(&self.cached);
        let kept = cached.iter().rev().take(MAX_SNAPSHOTS - 1).take_while(|entry| {
            entry.last_used.elapsed() < MAX_IDLE
                && room.checked_sub(entry.snapshot.bytes()).inspect(|left| room = *left).is_some()
        });
        let evicted = cached.len() - kept.count();
        cached.drain(..evicted);
        charge.try_add(snapshot.bytes()).then(|| {
            cached.push_back(Cached {
                id,
                caller: request.transport.caller.clone(),
                revision: request.client.revision,
                snapshot: Arc::clone(snapshot),
                last_used: Instant::now(),
                _charge: charge,
            });
            id
        })
    }

    pub(super) fn remove(&self, id: u128) {
        lock(&self.cached).retain(|entry| entry.id != id);
    }
}

impl Snapshot {
    /// Appends the resources in `array`, which is JSON text.
    pub(super) fn extend(&mut self, array: &str) {
        self.json.reserve_exact(array.len());
        for resource in serde_json::from_str::<Vec<&RawValue>>(array).unwrap_or_default() {
            self.json.push_str(resource.get());
            self.ends.push(self.json.len());
        }
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// The resource at `index`, as JSON text.
    pub(super) fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        self.json.get(index.checked_sub(1).map_or(0, |previous| self.ends[previous])..end)
    }

    pub(super) fn uri(&self, index: usize) -> Option<String> {
        #[derive(Deserialize)]
        struct WithUri {
            uri: String,
        }
        serde_json::from_str(self.get(index)?).ok().map(|WithUri { uri }| uri)
    }

    /// The index at which the page for `cursor` begins. `None` if the last resource sent is gone.
    pub(super) fn offset_of(&self, cursor: &ListedCursor) -> Option<usize> {
        let Some(last) = cursor.offset.checked_sub(1) else { return Some(0) };
        // The cursor's own offset is tried first. It is right unless the list has changed.
        let mut candidates = std::iter::once(last).chain(0..self.len());
        candidates.find(|index| self.uri(*index).as_ref() == Some(&cursor.last_uri)).map(|index| index + 1)
    }

    fn bytes(&self) -> usize {
        self.json.len() + size_of_val(&*self.ends)
    }
}
