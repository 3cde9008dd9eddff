//! Tracks the requests that an endpoint is working on, to limit them and to end them at shutdown.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::HttpLimits;
use super::response::Rejection;
use crate::connection::{Budget, Charge, Outbox, Peer};
use crate::error::Closed;
use crate::sync::lock;

#[derive(Default)]
pub(super) struct Admissions {
    table: Mutex<Table>,
    /// Notified when the shutdown begins, and when the last request after that ends.
    changed: Notify,
}

#[derive(Default)]
struct Table {
    last_key: u64,
    /// Each request's peer and outbox, once its body has been read.
    requests: HashMap<u64, Option<(Arc<Peer>, Outbox)>>,
    is_closing: bool,
}

/// One request's share of the limits, which is released when it is dropped.
pub(super) struct Admission {
    admissions: Arc<Admissions>,
    key: u64,
    /// Counts the request's body.
    pub body: Charge,
}

impl Admissions {
    pub(super) fn admit(
        self: &Arc<Self>,
        limits: &HttpLimits,
        budget: Budget,
    ) -> Result<Admission, Rejection> {
        let mut table = lock(&self.table);
        if table.is_closing {
            return Err(Rejection::shutting_down());
        }
        if table.requests.len() >= limits.requests {
            return Err(Rejection::busy(format_args!("{} requests are open", table.requests.len())));
        }
        table.last_key += 1;
        let key = table.last_key;
        table.requests.insert(key, None);
        Ok(Admission { admissions: Arc::clone(self), key, body: budget.charge() })
    }

    /// Rejects new requests from now on, and tells each running request's peer that its input has ended.
    pub(super) fn begin_shutdown(&self) {
        lock(&self.table).is_closing = true;
        self.changed.notify_waiters();
        self.attached().iter().for_each(|(peer, _)| peer.close_gracefully(shut_down()));
    }

    pub(super) fn cancel_all(&self) {
        for (peer, outbox) in self.attached() {
            peer.close(shut_down());
            outbox.close();
        }
    }

    /// Waits until the shutdown has begun.
    pub(super) async fn wait_for_shutdown(&self) {
        self.until(|table| table.is_closing).await;
    }

    /// Waits, during the shutdown, until no request is left.
    pub(super) async fn wait_until_empty(&self) {
        self.until(|table| table.requests.is_empty()).await;
    }

    async fn until(&self, holds: fn(&Table) -> bool) {
        loop {
            let changed = self.changed.notified();
            if holds(&lock(&self.table)) {
                return;
            }
            changed.await;
        }
    }

    fn attached(&self) -> Vec<(Arc<Peer>, Outbox)> {
        lock(&self.table).requests.values().flatten().cloned().collect()
    }
}

impl Admission {
    /// Registers the peer and the outbox that a shutdown must close for this request.
    pub(super) fn attach(&self, peer: &Arc<Peer>, outbox: &Outbox) -> Result<(), Rejection> {
        let mut table = lock(&self.admissions.table);
        if table.is_closing {
            return Err(Rejection::shutting_down());
        }
        table.requests.insert(self.key, Some((Arc::clone(peer), outbox.clone())));
        Ok(())
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        let mut table = lock(&self.admissions.table);
        let _attached = table.requests.remove(&self.key);
        let is_last = table.is_closing && table.requests.is_empty();
        drop(table);
        if is_last {
            self.admissions.changed.notify_waiters();
        }
    }
}

fn shut_down() -> Closed {
    Closed::new("the server is shutting down")
}
