//! The task that turns the outbox into HTTP requests.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, timeout};

use super::exchange::Exchange;
use super::session::{Context, HttpSession};
use super::{Endpoint, mirrors};
use crate::connection::{Header, Kind, Messages, Peer, Queued};
use crate::error::{Error, HttpFailure};
use crate::protocol::method::Method;
use crate::sync::lock;
use crate::transport::link::{ClientEvents, CloseOnDrop};

/// How long requests wait for the server's `GET` stream to open, since notifications that they cause may
/// be sent there. The wait is short, because some servers answer the `GET` only with their first event.
const WAIT_FOR_STREAM: Duration = Duration::from_millis(250);

/// The state of the task. Dropping it ends all the tasks that it has spawned.
struct Driver {
    session: Arc<HttpSession>,
    /// The requests in flight. Each task returns its request's id.
    exchanges: JoinSet<u64>,
    by_id: HashMap<u64, AbortHandle>,
    /// By URI. Each is closed once its `resources/unsubscribe` has been answered.
    unsubscribing: HashMap<String, watch::Sender<()>>,
    /// The [`HttpSession::run`] of this session, and of earlier ones that are still ending.
    senders: JoinSet<()>,
    /// The task that reads the server's `GET` stream.
    listener: JoinSet<()>,
}

/// Runs until the outbox is closed. `stopped` then says how long ending the session may take.
pub(crate) async fn drive(
    endpoint: Endpoint,
    peer: Arc<Peer>,
    client: Box<dyn ClientEvents>,
    mut stopped: watch::Receiver<Option<Duration>>,
) {
    lock(&peer.output).may_hold_secrets = true;
    let context = Arc::new(Context { endpoint, peer, client });
    let _closer = CloseOnDrop(&context.peer, &*context.client);
    let mut driver = Driver {
        session: HttpSession::new(&context, 0, false),
        exchanges: JoinSet::new(),
        by_id: HashMap::new(),
        unsubscribing: HashMap::new(),
        senders: JoinSet::new(),
        listener: JoinSet::new(),
    };
    let mut draining = Box::pin(driver.drain(&context.peer));
    let is_drained = tokio::select! {
        biased;
        _ = stopped.changed() => false,
        () = &mut draining => true,
    };
    context.client.closed();
    let (began, grace) = (Instant::now(), stopped.borrow().unwrap_or_default());
    // Notifications that were queued before the stop are still due.
    if !is_drained {
        let _ = timeout(grace, &mut draining).await;
    }
    drop(draining);
    driver.exchanges.shutdown().await;
    driver.retire();
    let ending = async { while driver.senders.join_next().await.is_some() {} };
    let _ = timeout(grace.saturating_sub(began.elapsed()), ending).await;
    driver.senders.shutdown().await;
    driver.listener.shutdown().await;
}

impl Driver {
    async fn drain(&mut self, peer: &Peer) {
        let mut messages = Messages::default();
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.exchanges.join_next() => match ended {
                    Ok(id) => _ = self.by_id.remove(&id),
                    Err(error) if error.is_panic() => self.fail_panicked(error.id()),
                    Err(_) => {}
                },
                is_open = peer.outbox.take(&mut messages) => {
                    if !is_open {
                        return;
                    }
                    for message in messages.iter() {
                        match message.kind() {
                            Kind::Request { .. } if peer.outbox.is_closed() => {}
                            Kind::Request { id, header } => self.request(*id, header, message),
                            _ => self.notification(message).await,
                        }
                    }
                }
            }
        }
    }

    /// Fails the call of an exchange that panicked. The only application code in one is the token source.
    fn fail_panicked(&mut self, task: tokio::task::Id) {
        for (id, _) in self.by_id.extract_if(|_, handle| handle.id() == task) {
            self.session
                .context
                .peer
                .calls
                .complete(id, Err(HttpFailure::TokenSource("it panicked".to_owned()).into()));
        }
    }

    fn request(&mut self, id: u64, header: &Header, message: Queued<'_>) {
        if header.is_handshake {
            self.retire();
            self.session =
                HttpSession::new(&self.session.context, id, header.method == Some(Method::Discover));
            while self.senders.try_join_next().is_some() {}
            self.senders.spawn(Arc::clone(&self.session).run());
        }
        let session = Arc::clone(&self.session);
        let headers = match self.headers_for(header, message) {
            Ok(headers) => headers,
            Err(error) => return session.context.peer.calls.complete(id, Err(error)),
        };
        let (exchange, body) = (Exchange { session, id, method: header.method }, message.json().to_vec());
        let (unsubscribing, unsubscribe_guard) = self.order_subscriptions(header.method, message);
        let task = self.exchanges.spawn(async move {
            let _guard = unsubscribe_guard;
            if let Some(unsubscribing) = unsubscribing {
                unsubscribing.closed().await;
            }
            exchange.run(headers, body).await
        });
        self.by_id.insert(id, task);
    }

    /// A `resources/subscribe` must not overtake an earlier `resources/unsubscribe` of the same URI,
    /// which would then end the new subscription. So the first gets something to wait for, and the
    /// second a guard to hold until it is answered.
    fn order_subscriptions(
        &mut self,
        method: Option<Method>,
        message: Queued<'_>,
    ) -> (Option<watch::Sender<()>>, Option<watch::Receiver<()>>) {
        let uri = || message.item().unwrap_or_default();
        match method {
            Some(Method::Subscribe) => (self.unsubscribing.get(&*uri()).cloned(), None),
            Some(Method::Unsubscribe) => {
                if self.unsubscribing.len() == self.unsubscribing.capacity() {
                    self.unsubscribing.retain(|_, pending| !pending.is_closed());
                }
                (None, Some(self.unsubscribing.entry(uri().into_owned()).or_default().subscribe()))
            }
            _ => (None, None),
        }
    }

    fn headers_for(&self, header: &Header, request: Queued<'_>) -> Result<http::HeaderMap, Error> {
        let session = &self.session;
        if session.is_expired.load(Ordering::Acquire) {
            session.expire();
            return Err(HttpFailure::Expired(None, None).into());
        }
        let mut headers = session.headers(&http::Method::POST);
        if session.is_stateless {
            mirrors::add_method(header, &mut headers);
            mirrors::add_params(header, request, &*session.context.client, &mut headers)?;
        }
        Ok(headers)
    }

    async fn notification(&mut self, message: Queued<'_>) {
        let session = Arc::clone(&self.session);
        let is_initialized = session.revision.get().is_some();
        let is_due = match message.kind() {
            Kind::Notification(Header { method: Some(Method::Initialized), .. }) => {
                return Box::pin(self.finish_handshake(message)).await;
            }
            Kind::Cancellation { id } => {
                // From 2026-07-28, closing the response is the cancellation, and no notification is sent.
                self.by_id.remove(id).inspect(AbortHandle::abort);
                // A request of an earlier session is unknown to this one.
                is_initialized && *id > session.first_id
            }
            _ => session.is_stateless || is_initialized,
        };
        if is_due {
            session.outbox.wait_for_room().await;
            session.outbox.forward(message);
        }
    }

    /// Posts `notifications/initialized`, and opens the server's stream. Nothing else is sent meanwhile,
    /// since a request on another TCP connection could overtake the notification.
    async fn finish_handshake(&mut self, initialized: Queued<'_>) {
        let session = &self.session;
        session.context.peer.revision().inspect(|agreed| _ = session.revision.set(*agreed));
        if !session.post_one_way(initialized).await {
            return session.is_expired.store(true, Ordering::Release);
        }
        let (tried, was_tried) = oneshot::channel();
        self.listener.spawn(Arc::clone(session).listen(tried));
        let _ = timeout(WAIT_FOR_STREAM, was_tried).await;
    }

    /// Ends the session. Its requests in flight go on, and each gets whatever the server answers.
    fn retire(&mut self) {
        let HttpSession { context, revision, outbox, is_replaced, .. } = &*self.session;
        is_replaced.store(true, Ordering::Release);
        // If the handshake was never finished, the `DELETE` still needs the revision that the server chose.
        context.peer.revision().inspect(|agreed| _ = revision.set(*agreed));
        context.peer.incoming.cancel_all();
        outbox.close();
        self.listener.abort_all();
        while self.listener.try_join_next().is_some() {}
    }
}
