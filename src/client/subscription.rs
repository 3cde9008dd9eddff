//! Streams of notifications, over `resources/subscribe` or `subscriptions/listen`.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::operation::{Operation, Subject};
use super::session::Session;
use super::sinks::{Event, Queue, Topic};
use crate::connection::{self, Members, PendingCall, lock};
use crate::negotiation::{ItemKind, Reason, Refusal};
use crate::protocol::method::Method;
use crate::protocol::{SubscriptionFilter, from_peer};
use crate::{Error, Role};

/// A stream of events from the server. Dropping it unsubscribes.
///
/// It ends when the server ends it or the connection closes. It is also a `futures_core::Stream`.
/// Like a client, it keeps the connection open.
#[must_use = "dropping a subscription ends it"]
pub struct Subscription<T> {
    // Boxed, so that this type is `Sync` and small whatever it holds.
    feed: Box<Mutex<Feed>>,
    decode: fn(Event, &Operation) -> Option<T>,
}

/// The reader of a [`Subscription`] was too slow, and its oldest events were dropped. It goes on
/// with those that are left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "{missed} events were dropped, because they were not read in time; read sooner, or raise `Limits::queued_events`"
)]
#[non_exhaustive]
pub struct Lagged {
    /// How many.
    pub missed: u64,
}

/// One of the server's lists has changed, and can be read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct ListChanged {}

/// The part of a subscription that is the same for every type of event.
pub(super) struct Feed {
    operation: Operation,
    key: u64,
    queue: Arc<Mutex<Queue>>,
    listen: Option<PendingCall>,
    /// Whether the server is to be told with `resources/unsubscribe`.
    subscribed: bool,
}

impl<T> Subscription<T> {
    /// The next event, or `None` once the stream has ended. Dropping this future loses no event.
    pub async fn next(&mut self) -> Option<Result<T, Lagged>> {
        poll_fn(|cx| futures_core::Stream::poll_next(Pin::new(self), cx)).await
    }

    pub(super) fn new(feed: Feed, decode: fn(Event, &Operation) -> Option<T>) -> Self {
        Subscription { feed: Box::new(Mutex::new(feed)), decode }
    }
}

impl<T> futures_core::Stream for Subscription<T> {
    type Item = Result<T, Lagged>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut feed = lock(&self.feed);
        loop {
            let event = match std::task::ready!(feed.poll_event(cx)) {
                Some(Ok(event)) => event,
                Some(Err(lagged)) => return Poll::Ready(Some(Err(lagged))),
                None => return Poll::Ready(None),
            };
            if let Some(item) = (self.decode)(event, &feed.operation) {
                return Poll::Ready(Some(Ok(item)));
            }
        }
    }
}

impl<T> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}

/// Decodes a notification's parameters.
pub(super) fn parse<T: DeserializeOwned>(event: Event, operation: &Operation) -> Option<T> {
    let Event::Json(params) = event else { return None };
    from_peer(&params)
        .inspect_err(|_| operation.session.warn("a malformed notification was dropped".to_owned()))
        .ok()
}

impl Feed {
    /// For events that come without being asked for.
    pub(super) fn passive(operation: Operation, topic: Topic) -> Self {
        let (key, queue) = operation.session.sinks.open(topic);
        Feed { operation, key, queue, listen: None, subscribed: false }
    }

    /// For events that will never come.
    pub(super) fn ended(operation: Operation) -> Self {
        let feed = Feed::passive(operation, Topic::Nothing);
        lock(&feed.queue).ended = true;
        feed
    }

    /// Asks for the notification `method`, in the way of the agreed revision.
    pub(super) async fn open(operation: Operation, method: Method, topic: Topic) -> Result<Self, Error> {
        let peer = Arc::clone(&operation.session.peer);
        #[cfg(feature = "http-client")]
        operation.session.renewed().await?;
        let mut feed = Feed::passive(operation, topic.clone());
        feed.operation.catch_up(Subject::Method(Method::Listen)).await?;
        peer.outbox.room().await;
        feed.operation.with_gate(|gate| {
            gate.method(method, Role::Server)?;
            if let Topic::Resource(uri) = &topic { gate.resource(uri) } else { Ok(()) }
        })?;
        if feed.operation.session.state().revision.has_handshake() {
            if let Topic::Resource(uri) = &topic {
                feed.subscribed = true;
                let subscribed = feed
                    .operation
                    .exchange(Subject::Resource(Method::Subscribe, uri), &[&uri_params(uri)])
                    .await;
                subscribed.inspect_err(|_| feed.subscribed = false)?;
            }
            return Ok(feed);
        }
        let wanted = match (&topic, method) {
            (Topic::Resource(uri), _) => SubscriptionFilter::new().resource_subscriptions([uri.clone()]),
            (Topic::Task(id), _) => SubscriptionFilter::new().task_ids([id.clone()]),
            (_, Method::ToolsChanged) => SubscriptionFilter::new().tools_list_changed(true),
            (_, Method::PromptsChanged) => SubscriptionFilter::new().prompts_list_changed(true),
            _ => SubscriptionFilter::new().resources_list_changed(true),
        };
        feed.listen(&wanted)?;
        let is_granted = feed.acknowledgement().await.map(|granted| wanted.is_within(&granted));
        #[cfg(feature = "http-client")]
        if !matches!(is_granted, Ok(true)) {
            feed.operation.session.doubt_subscriptions();
        }
        if !is_granted? {
            let refusal = Refusal::new(ItemKind::Method, method.name(), Reason::NotAdvertised);
            return Err(refusal
                .because("the server left it out when it acknowledged the subscription")
                .into());
        }
        Ok(feed)
    }

    fn listen(&mut self, filter: &SubscriptionFilter) -> Result<(), Error> {
        let params = Members::text(128, |params| _ = params.value("notifications", filter));
        let bind = |id| self.operation.session.sinks.bind(self.key, id);
        self.listen = Some(self.operation.dispatch(Subject::Method(Method::Listen), &[&params], bind)?);
        Ok(())
    }

    async fn acknowledgement(&mut self) -> Result<SubscriptionFilter, Error> {
        poll_fn(|cx| {
            let ended = self.poll_listen(cx);
            let mut queue = lock(&self.queue);
            queue.reader = Some(cx.waker().clone());
            match (queue.acknowledged.take(), ended) {
                (Some(filter), _) => Poll::Ready(Ok(filter)),
                (None, Poll::Ready(Err(error))) => Poll::Ready(Err(error)),
                (None, Poll::Ready(Ok(()))) => {
                    Poll::Ready(Err(Error::invalid_reply("the subscription ended unacknowledged")))
                }
                (None, Poll::Pending) if queue.ended => Poll::Ready(Err(Error::invalid_reply(
                    "the session ended before it acknowledged the subscription",
                ))),
                (None, Poll::Pending) => Poll::Pending,
            }
        })
        .await
    }

    /// Ready, once, when the server has ended the `subscriptions/listen` request.
    fn poll_listen(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        while let Some(listen) = &mut self.listen {
            if let connection::Event::Reply(reply) = std::task::ready!(listen.poll_event(cx)) {
                self.listen = None;
                lock(&self.queue).ended = true;
                return Poll::Ready(reply.map(drop));
            }
        }
        Poll::Pending
    }

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Event, Lagged>>> {
        let _ = self.poll_listen(cx);
        let mut queue = lock(&self.queue);
        match (std::mem::take(&mut queue.backlog.missed), queue.ended) {
            (missed @ 1.., _) => Poll::Ready(Some(Err(Lagged { missed }))),
            (0, ended) => match queue.backlog.pop() {
                None if !ended => {
                    queue.reader = Some(cx.waker().clone());
                    Poll::Pending
                }
                event => Poll::Ready(event.map(Ok)),
            },
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.operation.session.sinks.close(self.key, |topic| {
            if let (true, Topic::Resource(uri)) = (self.subscribed, topic) {
                let (operation, subject) = (
                    Operation::internal(&self.operation.session),
                    Subject::Resource(Method::Unsubscribe, uri),
                );
                // Nobody waits for the answer.
                if let Ok(mut call) = operation.dispatch(subject, &[&uri_params(uri)], |_| {}) {
                    call.never_cancel();
                }
            }
        });
    }
}

pub(super) fn uri_params(uri: &str) -> String {
    Members::text(uri.len() + 16, |params| _ = params.value("uri", uri))
}

impl Session {
    /// From 2026-07-28 a server reports changes only to those who listen, so the session itself does.
    pub(super) fn watch_lists(self: &Arc<Self>) {
        let state = self.state();
        let announces = |kind, flag| {
            (self.follows(kind, &state.record) && state.record.decision.effective.contains(flag))
                .then_some(true)
        };
        let mut filter = SubscriptionFilter::new();
        filter.tools_list_changed = announces(ItemKind::Tool, "tools.listChanged");
        filter.prompts_list_changed = announces(ItemKind::Prompt, "prompts.listChanged");
        if state.revision.has_handshake() || filter == SubscriptionFilter::new() {
            return;
        }
        // Sent before the first listing, so that no change falls between the two.
        let mut feed = Feed::passive(Operation::internal(self), Topic::Nothing);
        if feed.listen(&filter).is_ok() {
            tokio::spawn(Arc::clone(self).keep_watching(feed, filter));
        }
    }

    async fn keep_watching(self: Arc<Self>, mut feed: Feed, filter: SubscriptionFilter) {
        let (mut pause, renewals) = (Duration::from_secs(1), self.state().renewals);
        for is_first in std::iter::once(true).chain(std::iter::repeat(false)) {
            let acknowledged = feed.acknowledgement().await;
            match acknowledged {
                // A new negotiation has a watcher of its own.
                _ if self.state().renewals != renewals => return,
                Ok(agreed) if filter.is_within(&agreed) => self.doubt_lists_read_unwatched(),
                Err(Error::Closed(_)) => return,
                // The server may be restarting.
                #[cfg(feature = "http-client")]
                Err(Error::Http(error)) if error.status().is_none() || !error.is_rejection() => {}
                // It has come back with less.
                _ if !is_first && self.config.is_over_http => {
                    #[cfg(feature = "http-client")]
                    self.lapse();
                    return;
                }
                _ => {
                    return self.warn(
                        "the server advertises `listChanged`, but did not agree to report changes".to_owned(),
                    );
                }
            }
            while poll_fn(|cx| feed.poll_event(cx)).await.is_some() {}
            self.doubt_lists_read_unwatched();
            tokio::select! {
                () = tokio::time::sleep(pause) => pause = (pause * 2).min(Duration::from_secs(60)),
                () = self.peer.closed() => return,
            }
            feed = Feed::passive(Operation::internal(&self), Topic::Nothing);
            if self.state().renewals != renewals || feed.listen(&filter).is_err() {
                return;
            }
        }
    }
}
