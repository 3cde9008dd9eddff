//! Routes notifications and drift to the streams that want them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use serde::Deserialize;

use crate::Limits;
use crate::connection::{Backlog, lock};
use crate::negotiation::Drift;
use crate::protocol::SubscriptionFilter;
use crate::protocol::method::Method;

#[derive(Default)]
pub(super) struct Sinks(Mutex<Table>);

#[derive(Default)]
struct Table {
    last_key: u64,
    open: BTreeMap<u64, Sink>,
    ended: bool,
}

struct Sink {
    topic: Topic,
    /// The `subscriptions/listen` request whose messages it takes.
    listen: Option<u64>,
    queue: Arc<Mutex<Queue>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Topic {
    /// Every notification with this method.
    Every(Method),
    Resource(String),
    Task(String),
    Drift,
    /// Only the acknowledgement.
    Nothing,
}

#[derive(Default)]
pub(super) struct Queue {
    pub backlog: Backlog<Event>,
    pub acknowledged: Option<SubscriptionFilter>,
    pub ended: bool,
    pub reader: Option<Waker>,
}

pub(super) enum Event {
    /// The parameters of a notification.
    Json(String),
    Drift(Box<Drift>),
}

/// What becomes of a stream when the connection under it has changed.
#[cfg(feature = "http-client")]
pub(super) enum Fate {
    GoesOn,
    /// It goes on, after a notification with these parameters.
    Hears(String),
    Ends,
}

/// The members by which a notification is routed.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Address<'a> {
    #[serde(borrow)]
    uri: Option<Cow<'a, str>>,
    #[serde(borrow)]
    task_id: Option<Cow<'a, str>>,
    notifications: Option<SubscriptionFilter>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

#[derive(Deserialize)]
struct Meta {
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    subscription: Option<serde_json::Value>,
}

impl Sinks {
    pub(super) fn open(&self, topic: Topic) -> (u64, Arc<Mutex<Queue>>) {
        let mut table = lock(&self.0);
        let queue = Arc::new(Mutex::new(Queue { ended: table.ended, ..Queue::default() }));
        table.last_key += 1;
        let key = table.last_key;
        table.open.insert(key, Sink { topic, listen: None, queue: Arc::clone(&queue) });
        (key, queue)
    }

    pub(super) fn bind(&self, key: u64, listen: u64) {
        lock(&self.0).open.entry(key).and_modify(|sink| sink.listen = Some(listen));
    }

    /// `if_last` runs if no other sink has the topic, and before one can be opened.
    pub(super) fn close(&self, key: u64, if_last: impl FnOnce(&Topic)) {
        let mut table = lock(&self.0);
        if let Some(Sink { topic, .. }) = table.open.remove(&key)
            && table.open.values().all(|other| other.topic != topic)
        {
            if_last(&topic);
        }
    }

    pub(super) fn wants_drift(&self) -> bool {
        lock(&self.0).open.values().any(|sink| sink.topic == Topic::Drift)
    }

    pub(super) fn drift(&self, drift: &Drift, limits: &Limits) {
        let bytes = serde_json::to_string(drift).map_or(0, |json| json.len());
        for sink in lock(&self.0).open.values().filter(|sink| sink.topic == Topic::Drift) {
            sink.update(|queue| queue.backlog.push(Event::Drift(Box::new(drift.clone())), bytes, limits));
        }
    }

    pub(super) fn deliver(&self, method: Method, params: &str, limits: &Limits) {
        let address: Address<'_> = serde_json::from_str(params).unwrap_or_default();
        let subscription = address.meta.as_ref().and_then(|meta| meta.subscription.as_ref());
        let listen = subscription.and_then(|id| id.as_u64().or_else(|| id.as_str()?.parse().ok()));
        for sink in lock(&self.0).open.values().filter(|sink| sink.listen.is_none() || sink.listen == listen)
        {
            if method == Method::Acknowledged && sink.listen.is_some() {
                sink.update(|queue| {
                    queue.acknowledged = Some(address.notifications.clone().unwrap_or_default())
                });
            } else if sink.topic.takes(method, &address) {
                sink.update(|queue| queue.backlog.push(Event::Json(params.to_owned()), params.len(), limits));
            }
        }
    }

    #[cfg(feature = "http-client")]
    pub(super) fn review(&self, limits: &Limits, mut fate: impl FnMut(&Topic) -> Fate) {
        for sink in lock(&self.0).open.values() {
            match fate(&sink.topic) {
                Fate::GoesOn => {}
                Fate::Hears(params) => {
                    let bytes = params.len();
                    sink.update(|queue| queue.backlog.push(Event::Json(params), bytes, limits));
                }
                Fate::Ends => sink.update(|queue| queue.ended = true),
            }
        }
    }

    pub(super) fn end_all(&self) {
        let mut table = lock(&self.0);
        table.ended = true;
        table.open.values().for_each(|sink| sink.update(|queue| queue.ended = true));
    }
}

impl Sink {
    fn update(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = lock(&self.queue);
        if !queue.ended {
            change(&mut queue);
        }
        if let Some(reader) = queue.reader.take() {
            reader.wake();
        }
    }
}

impl Topic {
    fn takes(&self, method: Method, address: &Address<'_>) -> bool {
        match (self, method) {
            (Topic::Every(wanted), _) => *wanted == method,
            (Topic::Resource(uri), Method::ResourceUpdated) => address
                .uri
                .as_deref()
                .is_some_and(|updated| crate::protocol::enclosing_uris(updated).any(|whole| whole == uri)),
            (Topic::Task(id), Method::TaskStatus | Method::TaskUpdated) => {
                address.task_id.as_deref() == Some(id)
            }
            _ => false,
        }
    }
}
