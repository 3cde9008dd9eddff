//! Asks the server for a stream's notifications, with `resources/subscribe` or `subscriptions/listen`.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use super::Lagged;
use super::router::{Event, Queue, Router, Topic};
use crate::client::request::{Sender, Sent};
use crate::client::session::Era;
use crate::connection::{CallEvent, PendingCall};
use crate::error::Error;
use crate::negotiation::{ItemKind, Message, Reason, Received, Refusal};
use crate::protocol::SubscriptionFilter;
use crate::protocol::method::Method;
use crate::sync::lock;

/// The part of a subscription that does not depend on the type of its events. Dropping it unsubscribes.
pub(crate) struct Feed {
    pub(super) sender: Sender,
    router: Arc<Router>,
    key: u64,
    queue: Arc<Mutex<Queue>>,
    /// Its `subscriptions/listen` request, while that is open.
    listen: Option<PendingCall>,
    /// Whether `resources/unsubscribe` is due when it is dropped.
    is_subscribed: bool,
}

impl Feed {
    /// For events that come without being asked for.
    pub(crate) fn passive(router: &Arc<Router>, sender: Sender, topic: Topic) -> Self {
        let (key, queue) = router.open(topic);
        Feed { sender, router: Arc::clone(router), key, queue, listen: None, is_subscribed: false }
    }

    /// A feed that has already ended.
    pub(crate) fn ended(router: &Arc<Router>, sender: Sender) -> Self {
        let feed = Feed::passive(router, sender, Topic::Nothing);
        lock(&feed.queue).ended = true;
        feed
    }

    /// Subscribes to the `notification` about `topic`. Depending on the revision, that takes
    /// `resources/subscribe`, `subscriptions/listen` or no request at all.
    pub(crate) async fn open(
        router: &Arc<Router>,
        sender: Sender,
        notification: Method,
        topic: Topic,
    ) -> Result<Self, Error> {
        let session = Arc::clone(&sender.session);
        session.peer.outbox.wait_for_room().await;
        session.wait_for_renewal().await?;
        // Checked before the stream is opened, since a renewal subscribes again for every open stream.
        let era = sender.with_gate(|gate, state| {
            gate.receive(Received::Core(notification))?;
            if let Topic::Resource(uri) = &topic {
                gate.effective().resource(uri)?;
            }
            Ok(state.era.clone())
        });
        let era = era.map_err(|denied| session.error_for(denied))?;
        let mut feed = Feed::passive(router, sender, topic.clone());
        match (era, topic) {
            (Era::Handshake, Topic::Resource(uri)) => {
                // Set first, so that a caller who gives up waiting still unsubscribes.
                feed.is_subscribed = true;
                let subscribed = feed.sender.request(Message::Resource(Method::Subscribe, &uri), "").await;
                subscribed.map_err(|error| {
                    feed.is_subscribed = false;
                    feed.sender.interrupted(error)
                })?;
            }
            // The server sends everything else without being asked.
            (Era::Handshake, _) => {}
            (Era::Stateless { .. }, topic) => feed.listen_for(notification, topic).await?,
        }
        Ok(feed)
    }

    async fn listen_for(&mut self, notification: Method, topic: Topic) -> Result<(), Error> {
        let wanted = match (topic, notification) {
            (Topic::Resource(uri), _) => SubscriptionFilter::new().resource_subscriptions([uri]),
            (Topic::Task(id), _) => SubscriptionFilter::new().task_ids([id]),
            (_, Method::ToolsChanged) => SubscriptionFilter::new().tools_list_changed(true),
            (_, Method::PromptsChanged) => SubscriptionFilter::new().prompts_list_changed(true),
            _ => SubscriptionFilter::new().resources_list_changed(true),
        };
        self.listen(&wanted)?;
        let is_granted = self.acknowledgement().await.map(|granted| wanted.is_within(&granted));
        let session = &self.sender.session;
        if !matches!(is_granted, Ok(true)) && session.server_may_change_silently() {
            session.recheck_after(Method::Listen.name());
        }
        if is_granted? {
            return Ok(());
        }
        self.sender.note_run(Message::Listen(&wanted));
        let refusal = Refusal::new(ItemKind::Method, notification.name(), Reason::NotAdvertised)
            .because("the server left it out when it acknowledged the subscription");
        Err(self.sender.interrupted(refusal.into()))
    }

    /// Sends `subscriptions/listen`.
    pub(crate) fn listen(&mut self, filter: &SubscriptionFilter) -> Result<(), Error> {
        let sent = self.sender.send(Message::Listen(filter), "", |id| self.router.bind(self.key, id));
        self.listen = Some(sent.map_err(|failure| failure.into_error(&self.sender.session))?.call);
        Ok(())
    }

    /// Waits until the server says which part of the filter it grants.
    pub(crate) async fn acknowledgement(&mut self) -> Result<SubscriptionFilter, Error> {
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
            if let CallEvent::Reply(reply) = std::task::ready!(listen.poll_event(cx)) {
                self.listen = None;
                lock(&self.queue).ended = true;
                return Poll::Ready(reply.map(drop));
            }
        }
        Poll::Pending
    }

    /// The next event, or `None` once the stream has ended and every event has been read.
    pub(crate) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Event, Lagged>>> {
        let _ = self.poll_listen(cx);
        let mut queue = lock(&self.queue);
        match (std::mem::take(&mut queue.events.missed), queue.ended) {
            (missed @ 1.., _) => Poll::Ready(Some(Err(Lagged { missed }))),
            (0, ended) => match queue.events.pop() {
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
        self.router.close(self.key, |topic| {
            if let (true, Topic::Resource(uri)) = (self.is_subscribed, topic) {
                let message = Message::Resource(Method::Unsubscribe, uri);
                // Nobody waits for the reply, and dropping the call must not cancel the request.
                if let Ok(Sent { mut call, .. }) =
                    Sender::new(&self.sender.session, None).send(message, "", |_| {})
                {
                    call.never_cancel();
                }
            }
        });
    }
}
