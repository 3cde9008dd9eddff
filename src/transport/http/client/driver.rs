//! The task that turns the outbox into HTTP requests.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, timeout};

use super::conversation::{Conversation, lines};
use super::exchange::Exchange;
use super::outgoing::Outgoing;
use super::{Endpoint, Fault, Owner};
use crate::Error;
use crate::connection::{Peer, Receiver, Responder, lock};
use crate::protocol::method::Method;
use crate::transport::target::CloseOnDrop;

/// How long requests are held back for the server's own stream, on which their side effects may be
/// sent. Some servers answer the `GET` only with their first event.
const WAIT_FOR_STREAM: Duration = Duration::from_millis(250);

/// What every task of a connection needs.
pub(super) struct Shared {
    pub endpoint: Endpoint,
    pub peer: Arc<Peer>,
    pub owner: Box<dyn Owner>,
}

/// Dropping it ends every task.
struct Driver {
    conversation: Arc<Conversation>,
    /// Each gives its request's id.
    exchanges: JoinSet<u64>,
    by_id: HashMap<u64, AbortHandle>,
    /// By URI. Each is closed once its `resources/unsubscribe` has been answered.
    unsubscribing: HashMap<String, watch::Sender<()>>,
    /// [`Conversation::run`], for this one and those that are still ending.
    senders: JoinSet<()>,
    listener: JoinSet<()>,
}

/// Runs until the outbox is closed. `stopped` then says how long the farewell may take.
pub(crate) async fn drive(
    endpoint: Endpoint,
    peer: Arc<Peer>,
    owner: Box<dyn Owner>,
    mut stopped: watch::Receiver<Option<Duration>>,
) {
    lock(&peer.output).is_unquotable = true;
    let shared = Arc::new(Shared { endpoint, peer, owner });
    let _closer = CloseOnDrop(&shared.peer, &shared.owner);
    let mut driver = Driver {
        conversation: Conversation::new(&shared, 0, true),
        exchanges: JoinSet::new(),
        by_id: HashMap::new(),
        unsubscribing: HashMap::new(),
        senders: JoinSet::new(),
        listener: JoinSet::new(),
    };
    let mut draining = Box::pin(driver.drain(&shared.peer));
    let is_drained = tokio::select! {
        biased;
        _ = stopped.changed() => false,
        () = &mut draining => true,
    };
    shared.owner.closed();
    let (began, patience) = (Instant::now(), stopped.borrow().unwrap_or_default());
    // Notifications that were queued before the stop are still due.
    if !is_drained {
        let _ = timeout(patience, &mut draining).await;
    }
    drop(draining);
    driver.exchanges.shutdown().await;
    driver.retire();
    let farewell = async { while driver.senders.join_next().await.is_some() {} };
    let _ = timeout(patience.saturating_sub(began.elapsed()), farewell).await;
    driver.senders.shutdown().await;
    driver.listener.shutdown().await;
}

impl Driver {
    async fn drain(&mut self, peer: &Peer) {
        let mut batch = Vec::new();
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.exchanges.join_next() => match ended {
                    Ok(id) => _ = self.by_id.remove(&id),
                    Err(error) if error.is_panic() => self.fail_panicked(error.id()),
                    Err(_) => {}
                },
                is_open = peer.outbox.take(&mut batch) => {
                    if !is_open {
                        return;
                    }
                    for line in lines(&batch) {
                        let message = Outgoing::of(line);
                        match message.id {
                            Some(_) if peer.outbox.is_closed() => {}
                            Some(id) => self.request(id, &message, line),
                            None => self.notification(&message, line).await,
                        }
                    }
                }
            }
        }
    }

    /// The only code of the application's that an exchange runs is its token source.
    fn fail_panicked(&mut self, task: tokio::task::Id) {
        for (id, _) in self.by_id.extract_if(|_, handle| handle.id() == task) {
            self.conversation
                .shared
                .peer
                .settle(id, Err(Fault::TokenSource("it panicked".to_owned()).into()));
        }
    }

    fn request(&mut self, id: u64, message: &Outgoing<'_>, line: &[u8]) {
        let method = message.method();
        if matches!(method, Some(Method::Initialize | Method::Discover)) {
            self.retire();
            self.conversation =
                Conversation::new(&self.conversation.shared, id, method == Some(Method::Initialize));
            while self.senders.try_join_next().is_some() {}
            self.senders.spawn(Arc::clone(&self.conversation).run());
        }
        let conversation = Arc::clone(&self.conversation);
        match self.headers_for(id, message) {
            Ok(headers) => {
                let (exchange, body) = (Exchange { conversation, id, method }, line.to_vec());
                let (earlier, later) = self.order(method, message);
                let task = self.exchanges.spawn(async move {
                    let _later = later;
                    if let Some(earlier) = earlier {
                        earlier.closed().await;
                    }
                    exchange.run(headers, body).await
                });
                self.by_id.insert(id, task);
            }
            Err(error) => conversation.shared.peer.settle(id, Err(error)),
        }
    }

    /// What a request must wait for, and what it must hold. A subscription that overtook the end of
    /// the last one to its URI would be ended in that one's place.
    fn order(
        &mut self,
        method: Option<Method>,
        message: &Outgoing<'_>,
    ) -> (Option<watch::Sender<()>>, Option<watch::Receiver<()>>) {
        match method {
            Some(Method::Subscribe) => (self.unsubscribing.get(message.uri()).cloned(), None),
            Some(Method::Unsubscribe) => {
                if self.unsubscribing.len() == self.unsubscribing.capacity() {
                    self.unsubscribing.retain(|_, pending| !pending.is_closed());
                }
                (None, Some(self.unsubscribing.entry(message.uri().to_owned()).or_default().subscribe()))
            }
            _ => (None, None),
        }
    }

    fn headers_for(&self, id: u64, message: &Outgoing<'_>) -> Result<http::HeaderMap, Error> {
        let conversation = &self.conversation;
        // An id is taken before the gate is asked, so this one may have passed an earlier negotiation's.
        if id < conversation.first_id {
            return Err(Fault::Lapsed(None, None).into());
        }
        if conversation.is_expired.load(Ordering::Acquire) {
            conversation.lapse();
            return Err(Fault::Lapsed(None, None).into());
        }
        let mut headers = conversation.headers(&http::Method::POST);
        if !conversation.has_handshake {
            message.mirror(&*conversation.shared.owner, &mut headers)?;
        }
        Ok(headers)
    }

    async fn notification(&mut self, message: &Outgoing<'_>, line: &[u8]) {
        let conversation = Arc::clone(&self.conversation);
        let is_due = match message.method() {
            Some(Method::Initialized) => return Box::pin(self.finish_handshake(line)).await,
            Some(Method::Cancelled) => {
                let id = message.cancelled().unwrap_or_default();
                // From 2026-07-28, closing the response is all there is to it.
                self.by_id.remove(&id).inspect(AbortHandle::abort);
                id > conversation.first_id && conversation.revision.get().is_some()
            }
            _ => !conversation.has_handshake || conversation.revision.get().is_some(),
        };
        if is_due {
            conversation.one_way.room().await;
            conversation.one_way.push(|bytes| bytes.extend_from_slice(line));
        }
    }

    /// Nothing else is sent meanwhile, since requests on other connections could overtake it.
    async fn finish_handshake(&mut self, initialized: &[u8]) {
        let conversation = &self.conversation;
        conversation.shared.peer.revision().inspect(|agreed| _ = conversation.revision.set(*agreed));
        if !conversation.tell(initialized.to_vec()).await {
            return conversation.is_expired.store(true, Ordering::Release);
        }
        let (tried, was_tried) = oneshot::channel();
        self.listener.spawn(Arc::clone(conversation).listen(tried));
        let _ = timeout(WAIT_FOR_STREAM, was_tried).await;
    }

    /// Ends the conversation. Its exchanges go on, and each learns its own fate from the server.
    fn retire(&mut self) {
        let Conversation { shared, revision, one_way, is_replaced, .. } = &*self.conversation;
        is_replaced.store(true, Ordering::Release);
        // A session that was never begun is ended in the revision that its server chose.
        shared.peer.revision().inspect(|agreed| _ = revision.set(*agreed));
        shared.peer.cancel_incoming();
        one_way.close();
        self.listener.abort_all();
        while self.listener.try_join_next().is_some() {}
    }
}

impl Receiver for Box<dyn Owner> {
    fn request(&self, method: &str, params: &str, responder: Responder) {
        (**self).request(method, params, responder);
    }

    fn notification(&self, method: &str, params: &str) {
        (**self).notification(method, params);
    }

    fn closed(&self) {
        (**self).closed();
    }
}
