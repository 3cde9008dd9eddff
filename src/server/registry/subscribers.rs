//! The clients that are notified of changes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use tokio::task::AbortHandle;

use crate::connection::{Charge, Outbox};
use crate::json::ObjectWriter;
use crate::negotiation::{ReceivePermit, SendPermit};
use crate::protocol::method::Method;
use crate::protocol::{RawJson, RpcError, enclosing_uris, meta_key};
use crate::sync::{BoxFuture, lock};

/// The longest URI that can be subscribed to. It stays in memory for as long as the subscription.
const MAX_URI_BYTES: usize = 8 << 10;

/// Makes the future that runs while a URI has subscribers.
pub(crate) type Watcher = Arc<dyn Fn(String) -> BoxFuture<()> + Send + Sync>;

/// All of a server's subscribers.
#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Table>);

/// The indexes make the cost of a change depend on who is notified, and not on who else subscribes.
#[derive(Default)]
struct Table {
    last_key: u64,
    subscribers: HashMap<u64, Subscriber>,
    /// The keys of the subscribers to each URI.
    by_uri: HashMap<Arc<str>, BTreeSet<u64>>,
    /// The keys of the subscribers that take each notification, by its method's name.
    by_method: HashMap<&'static str, BTreeSet<u64>>,
    watcher: Option<Watcher>,
    /// The watcher's task for each URI.
    watches: HashMap<Arc<str>, AbortHandle>,
}

/// A session of the handshake era, or one `subscriptions/listen` request.
pub(crate) struct Subscriber {
    outbox: Outbox,
    /// The id of the `subscriptions/listen` request, which each notification repeats.
    subscription_id: Option<RawJson>,
    /// A permit for each notification that this subscriber takes.
    permits: Vec<SendPermit<'static>>,
    uris: HashSet<Arc<str>>,
    /// Counts the URIs that were added with `resources/subscribe`.
    charge: Charge,
}

/// Keeps a subscriber registered until it is dropped.
pub(crate) struct Subscription {
    subscribers: Arc<Subscribers>,
    key: u64,
}

impl Subscribers {
    /// Registers `subscriber`, for the resources at `uris`.
    ///
    /// `acknowledge` runs under the table's lock. So what it sends comes before any notification,
    /// and no change that happens after it is missed.
    pub(crate) fn register(
        self: &Arc<Self>,
        _: &ReceivePermit,
        subscriber: Subscriber,
        uris: &[String],
        acknowledge: impl FnOnce(&Subscriber),
    ) -> Subscription {
        let mut table = lock(&self.0);
        acknowledge(&subscriber);
        table.last_key += 1;
        let key = table.last_key;
        for permit in &subscriber.permits {
            table.by_method.entry(method_name(permit)).or_default().insert(key);
        }
        table.subscribers.insert(key, subscriber);
        uris.iter().for_each(|uri| table.add_uri(key, uri));
        Subscription { subscribers: Arc::clone(self), key }
    }

    pub(crate) fn set_watcher(&self, watcher: Watcher) {
        // The old one is dropped after the lock is released, because its `Drop` is user code.
        let _replaced = lock(&self.0).watcher.replace(watcher);
    }

    pub(crate) fn list_changed(&self, method: Method) {
        let table = lock(&self.0);
        for key in table.by_method.get(method.name()).into_iter().flatten() {
            table.subscribers[key].notify(method, |_| {});
        }
    }

    /// Notifies each subscriber to `uri`, or to a resource that contains it, once.
    pub(crate) fn resource_updated(&self, uri: &str) {
        let (table, mut matches) = (lock(&self.0), BTreeMap::new());
        for subscribed in enclosing_uris(uri) {
            for key in table.by_uri.get(subscribed).into_iter().flatten() {
                matches.entry(key).or_insert(subscribed);
            }
        }
        for (key, subscribed) in matches {
            let subscriber = &table.subscribers[key];
            // If the queue is full, send the subscribed URI, so that duplicates coalesce.
            let uri = if subscriber.outbox.overflow().is_some() { subscribed } else { uri };
            subscriber.notify(Method::ResourceUpdated, |params| _ = params.value("uri", uri));
        }
    }
}

impl Table {
    fn add_uri(&mut self, key: u64, uri: &str) {
        let Some(subscriber) = self.subscribers.get_mut(&key) else { return };
        let entry = self.by_uri.entry(uri.into());
        subscriber.uris.insert(Arc::clone(entry.key()));
        if let (Some(watcher), false) = (self.watcher.clone(), self.watches.contains_key(uri)) {
            // The application's function is called on the task, and so not under this table's lock.
            let uri = uri.to_owned();
            let task = tokio::spawn(async move { watcher(uri).await });
            self.watches.insert(Arc::clone(entry.key()), task.abort_handle());
        }
        entry.or_default().insert(key);
    }

    fn remove_from_uri_index(&mut self, key: u64, uri: &str) {
        if self.by_uri.get_mut(uri).is_some_and(|keys| keys.remove(&key) && keys.is_empty()) {
            self.by_uri.remove(uri);
            self.watches.remove(uri).inspect(AbortHandle::abort);
        }
    }
}

impl Subscriber {
    pub(crate) fn new(
        outbox: Outbox,
        subscription_id: Option<RawJson>,
        permits: Vec<SendPermit<'static>>,
        charge: Charge,
    ) -> Self {
        Subscriber { outbox, subscription_id, permits, uris: HashSet::new(), charge }
    }

    /// Sends a notification, if this subscriber has a permit for it.
    pub(crate) fn notify(&self, method: Method, fill: impl FnOnce(&mut ObjectWriter<'_>)) {
        let Some(permit) = self.permits.iter().find(|permit| method_name(permit) == method.name()) else {
            return;
        };
        self.outbox.notify_coalesced(permit, |params| {
            fill(params);
            if let Some(id) = &self.subscription_id {
                params.object("_meta", |meta| _ = meta.raw(meta_key::SUBSCRIPTION_ID, id.as_str()));
            }
        });
    }

    /// Estimates the memory that a subscription to `uri` takes, with its entries in the indexes.
    pub(crate) fn uri_bytes(uri: &str) -> usize {
        uri.len() + 256
    }

    /// Adds `bytes` of subscriptions to `charge`. The error is the reply to send.
    pub(crate) fn charge(charge: &mut Charge, bytes: usize) -> Result<(), RpcError> {
        let message = "the server is at its limit: its clients hold too many subscriptions; try again later";
        if charge.try_add(bytes) { Ok(()) } else { Err(RpcError::internal(message)) }
    }

    /// Fails unless one subscriber may hold `count` URIs, with `uris` among them.
    pub(crate) fn check_uris(
        count: usize,
        uris: &[impl AsRef<str>],
        max_count: usize,
    ) -> Result<(), RpcError> {
        if count > max_count || uris.iter().any(|uri| uri.as_ref().len() > MAX_URI_BYTES) {
            return Err(RpcError::invalid_params(format_args!(
                "a client may subscribe to {max_count} resources, with URIs of at most {MAX_URI_BYTES} bytes"
            )));
        }
        Ok(())
    }
}

impl Subscription {
    /// Answers `resources/subscribe`, for a client that may hold `max_count` URIs.
    pub(crate) fn subscribe(&self, _: &ReceivePermit, uri: &str, max_count: usize) -> Result<(), RpcError> {
        let mut table = lock(&self.subscribers.0);
        let Some(Subscriber { uris, charge, .. }) = table.subscribers.get_mut(&self.key) else {
            return Ok(());
        };
        if !uris.contains(uri) {
            Subscriber::check_uris(uris.len() + 1, &[uri], max_count)?;
            Subscriber::charge(charge, Subscriber::uri_bytes(uri))?;
            table.add_uri(self.key, uri);
        }
        Ok(())
    }

    /// Answers `resources/unsubscribe`.
    pub(crate) fn unsubscribe(&self, _: &ReceivePermit, uri: &str) {
        let mut table = lock(&self.subscribers.0);
        let Some(Subscriber { uris, charge, .. }) = table.subscribers.get_mut(&self.key) else { return };
        if uris.remove(uri) {
            charge.release(Subscriber::uri_bytes(uri));
            table.remove_from_uri_index(self.key, uri);
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut table = lock(&self.subscribers.0);
        let Some(subscriber) = table.subscribers.remove(&self.key) else { return };
        subscriber.uris.iter().for_each(|uri| table.remove_from_uri_index(self.key, uri));
        table.by_method.values_mut().for_each(|keys| _ = keys.remove(&self.key));
    }
}

fn method_name(permit: &SendPermit<'static>) -> &'static str {
    permit.message().method().as_str()
}
