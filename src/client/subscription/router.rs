//! Routes the server's notifications, and drift, to the streams that want them.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use serde::Deserialize;

use crate::Limits;
use crate::connection::EventQueue;
use crate::negotiation::{Drift, ReceivePermit};
use crate::protocol::method::Method;
use crate::protocol::{SubscriptionFilter, as_integer, enclosing_uris};
use crate::sync::lock;

/// The open streams of one client.
pub(crate) struct Router {
    table: Mutex<Table>,
    limits: Limits,
}

/// The indexes keep the cost of a notification independent of how many streams are open.
#[derive(Default)]
struct Table {
    last_key: u64,
    routes: HashMap<u64, Route>,
    /// The keys of the streams that have no `subscriptions/listen` request of their own.
    by_topic: HashMap<Topic, BTreeSet<u64>>,
    /// The key of each other stream, by the id of its request.
    by_listen: HashMap<u64, u64>,
    /// No longer URI has been subscribed to, so no longer one needs to be looked up.
    longest_uri: usize,
    ended: bool,
}

struct Route {
    topic: Topic,
    /// The id of the `subscriptions/listen` request whose notifications it takes.
    listen: Option<u64>,
    queue: Arc<Mutex<Queue>>,
}

/// What a stream is about.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// Every notification with this method.
    Every(Method),
    Resource(String),
    Task(String),
    Drift,
    /// No events. The stream only learns that its `subscriptions/listen` was acknowledged, or ended.
    Nothing,
}

/// What one stream has been sent and has not read.
#[derive(Default)]
pub(super) struct Queue {
    pub events: EventQueue<Event>,
    pub acknowledged: Option<SubscriptionFilter>,
    pub ended: bool,
    pub reader: Option<Waker>,
}

pub(crate) enum Event {
    /// The parameters of a notification, as JSON text.
    Json(String),
    Drift(Box<Drift>),
}

/// What happens to a stream after a gap in the connection, or a new negotiation.
pub(crate) enum AfterGap {
    Continue,
    /// It continues, after one event that makes its reader fetch what it may have missed.
    ReportChange,
    End,
}

/// The members of a notification by which it is routed.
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

impl Router {
    pub(crate) fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Router { table: Mutex::default(), limits })
    }

    /// Adds a stream. Returns its key and its queue.
    pub(super) fn open(&self, topic: Topic) -> (u64, Arc<Mutex<Queue>>) {
        let mut table = lock(&self.table);
        let queue = Arc::new(Mutex::new(Queue { ended: table.ended, ..Queue::default() }));
        table.last_key += 1;
        let key = table.last_key;
        if let Topic::Resource(uri) = &topic {
            table.longest_uri = table.longest_uri.max(uri.len());
        }
        table.by_topic.entry(topic.clone()).or_default().insert(key);
        table.routes.insert(key, Route { topic, listen: None, queue: Arc::clone(&queue) });
        (key, queue)
    }

    /// From now on, stream `key` takes only the notifications of the `subscriptions/listen` with this id.
    pub(super) fn bind(&self, key: u64, listen: u64) {
        let mut table = lock(&self.table);
        if let Some(route) = table.remove(key) {
            table.by_listen.insert(listen, key);
            table.routes.insert(key, Route { listen: Some(listen), ..route });
        }
    }

    /// Removes a stream. `if_last` runs if no other has its topic, and before another can be opened.
    pub(super) fn close(&self, key: u64, if_last: impl FnOnce(&Topic)) {
        let mut table = lock(&self.table);
        if let Some(Route { topic, .. }) = table.remove(key)
            && !table.by_topic.contains_key(&topic)
        {
            if_last(&topic);
        }
    }

    /// Whether a stream with this topic is open, not counting those with a `subscriptions/listen`.
    pub(crate) fn has(&self, topic: &Topic) -> bool {
        lock(&self.table).by_topic.contains_key(topic)
    }

    /// The URIs for which `resources/subscribe` has been sent.
    pub(crate) fn subscribed_uris(&self) -> Vec<String> {
        let uri = |topic: &Topic| if let Topic::Resource(uri) = topic { Some(uri.clone()) } else { None };
        lock(&self.table).by_topic.keys().filter_map(uri).collect()
    }

    /// Writes a change of the server's to the log, and to each `drift()` stream.
    pub(crate) fn report_drift(&self, drift: &Drift) {
        tracing::warn!(target: "mcp_typestate::drift", "{drift}");
        let bytes = serde_json::to_string(drift).map_or(0, |json| json.len());
        for route in lock(&self.table).with_topic(&Topic::Drift) {
            route.update(|queue| {
                queue.events.push(Event::Drift(Box::new(drift.clone())), bytes, &self.limits)
            });
        }
    }

    /// Queues a notification for each stream that wants it.
    pub(crate) fn deliver(&self, _permit: ReceivePermit, method: Method, params: &str) {
        let address: Address<'_> = serde_json::from_str(params).unwrap_or_default();
        let subscription = address.meta.as_ref().and_then(|meta| meta.subscription.as_ref());
        let listen = subscription.and_then(|id| u64::try_from(as_integer(id)?).ok());
        let table = lock(&self.table);
        let bound = listen.and_then(|listen| table.routes.get(table.by_listen.get(&listen)?));
        if let (Method::Acknowledged, Some(route)) = (method, bound) {
            return route
                .update(|queue| queue.acknowledged = Some(address.notifications.unwrap_or_default()));
        }
        for topic in address.topics(method, table.longest_uri) {
            for route in table.with_topic(&topic).chain(bound.filter(|route| route.topic == topic)) {
                route.push(params.to_owned(), &self.limits);
            }
        }
    }

    /// Decides for each stream what happens to it, now that notifications may have been lost.
    pub(crate) fn after_gap(&self, decide: impl Fn(&Topic) -> AfterGap) {
        for route in lock(&self.table).routes.values() {
            match (decide(&route.topic), &route.topic) {
                (AfterGap::End, _) => route.update(|queue| queue.ended = true),
                (AfterGap::ReportChange, Topic::Resource(uri)) => {
                    route.push(serde_json::json!({"uri": uri}).to_string(), &self.limits);
                }
                (
                    AfterGap::ReportChange,
                    Topic::Every(Method::ToolsChanged | Method::PromptsChanged | Method::ResourcesChanged),
                ) => route.push("{}".to_owned(), &self.limits),
                (AfterGap::Continue | AfterGap::ReportChange, _) => {}
            }
        }
    }

    /// Ends every stream, and each that is opened later.
    pub(crate) fn end_all(&self) {
        lock(&self.table).ended = true;
        self.after_gap(|_| AfterGap::End);
    }
}

impl Table {
    fn with_topic<'a>(&'a self, topic: &Topic) -> impl Iterator<Item = &'a Route> + use<'a> {
        self.by_topic.get(topic).into_iter().flatten().filter_map(|key| self.routes.get(key))
    }

    fn remove(&mut self, key: u64) -> Option<Route> {
        let route = self.routes.remove(&key)?;
        if let Some(listen) = route.listen {
            self.by_listen.remove(&listen);
        } else if self.by_topic.get_mut(&route.topic).is_some_and(|keys| keys.remove(&key) && keys.is_empty())
        {
            self.by_topic.remove(&route.topic);
        }
        Some(route)
    }
}

impl Route {
    fn push(&self, params: String, limits: &Limits) {
        let bytes = params.len();
        self.update(|queue| queue.events.push(Event::Json(params), bytes, limits));
    }

    /// Changes the queue, unless the stream has ended, and wakes its reader.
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

impl Address<'_> {
    /// The topics that a notification belongs to. An update of a resource also belongs to each
    /// resource that it is a part of.
    fn topics(&self, method: Method, longest_uri: usize) -> Vec<Topic> {
        match (method, &self.uri, &self.task_id) {
            (Method::ResourceUpdated, Some(uri), _) => {
                let uris: BTreeSet<_> = enclosing_uris(uri).filter(|uri| uri.len() <= longest_uri).collect();
                uris.into_iter().map(|uri| Topic::Resource(uri.to_owned())).collect()
            }
            (Method::TaskStatus | Method::TaskUpdated, _, Some(id)) => vec![Topic::Task(id.to_string())],
            _ => vec![Topic::Every(method)],
        }
    }
}
