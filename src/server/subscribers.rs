//! The clients that want to hear of changes: a session of the handshake era, or one `subscriptions/listen`.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use super::catalog::Shared;
use crate::connection::{Members, Outbox, lock, write_notification};
use crate::protocol::method::Method;
use crate::protocol::{RawJson, enclosing_uris, meta_key};

#[derive(Default)]
pub(super) struct Subscribers(Mutex<Table>);

#[derive(Default)]
struct Table {
    last_key: u64,
    all: BTreeMap<u64, Subscriber>,
}

pub(super) struct Subscriber {
    pub outbox: Outbox,
    /// The id of the `subscriptions/listen` request.
    pub tag: Option<RawJson>,
    /// The `list_changed` notifications that it takes.
    pub lists: Vec<Method>,
    pub uris: HashSet<String>,
}

/// A subscriber's place, which dropping gives up.
pub(super) struct Seat {
    shared: Arc<Shared>,
    key: u64,
}

impl Subscribers {
    pub(super) fn list_changed(&self, method: Method) {
        for subscriber in lock(&self.0).all.values().filter(|subscriber| subscriber.lists.contains(&method)) {
            subscriber.send(method, |_| {});
        }
    }

    pub(super) fn resource_updated(&self, uri: &str) {
        for subscriber in lock(&self.0).all.values() {
            let Some(whole) = enclosing_uris(uri).find(|whole| subscriber.uris.contains(*whole)) else {
                continue;
            };
            // One who is not reading is told only of what it subscribed to, since that repeats.
            let uri = if subscriber.outbox.overdrawn().is_some() { whole } else { uri };
            subscriber.send(Method::ResourceUpdated, |params| _ = params.value("uri", uri));
        }
    }
}

impl Subscriber {
    pub(super) fn send(&self, method: Method, fill: impl FnOnce(&mut Members<'_>)) {
        self.outbox.push_notice(|bytes| {
            write_notification(bytes, method.name(), |params| {
                fill(params);
                if let Some(tag) = &self.tag {
                    params.object("_meta", |meta| _ = meta.raw(meta_key::SUBSCRIPTION_ID, tag.as_str()));
                }
            });
        });
    }
}

impl Seat {
    /// `greet` runs before any change can be sent, and no change after it is missed.
    pub(super) fn take(
        shared: &Arc<Shared>,
        subscriber: Subscriber,
        greet: impl FnOnce(&Subscriber),
    ) -> Self {
        let mut table = lock(&shared.subscribers.0);
        greet(&subscriber);
        table.last_key += 1;
        let key = table.last_key;
        table.all.insert(key, subscriber);
        Seat { shared: Arc::clone(shared), key }
    }

    pub(super) fn change_uris<T>(&self, change: impl FnOnce(&mut HashSet<String>) -> T) -> Option<T> {
        lock(&self.shared.subscribers.0).all.get_mut(&self.key).map(|subscriber| change(&mut subscriber.uris))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        lock(&self.shared.subscribers.0).all.remove(&self.key);
    }
}
