//! The requests that an endpoint is working on: to bound them, and to end them at shutdown.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::HttpLimits;
use super::answer::Rejection;
use crate::connection::{Closed, Outbox, Output, Peer, lock};

/// Output up to this size goes into a socket's buffer whether or not the client reads.
const SOCKET_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Admissions {
    table: Mutex<Table>,
    /// Told when the shutdown begins, and when the last request after that ends.
    changed: Notify,
}

#[derive(Default)]
struct Table {
    last_key: u64,
    /// Each request's conversation and output, once its body has been read.
    requests: HashMap<u64, Option<(Arc<Peer>, Outbox)>>,
    bytes: usize,
    is_closing: bool,
}

/// One request's share of the limits, which dropping gives back.
pub(super) struct Ticket {
    admissions: Arc<Admissions>,
    key: u64,
    body_bytes: usize,
    unread_bytes: usize,
}

impl Admissions {
    pub(super) fn admit(self: &Arc<Self>, limits: &HttpLimits) -> Result<Ticket, Rejection> {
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
        Ok(Ticket { admissions: Arc::clone(self), key, body_bytes: 0, unread_bytes: 0 })
    }

    /// Admits no more, and tells each conversation that nothing more will come in.
    pub(super) fn wind_down(&self) {
        lock(&self.table).is_closing = true;
        self.changed.notify_waiters();
        self.attached().iter().for_each(|(peer, _)| peer.wind_down(shut_down()));
    }

    pub(super) fn cancel(&self) {
        for (peer, outbox) in self.attached() {
            peer.close(shut_down());
            outbox.close();
        }
    }

    /// Waits until the shutdown has begun.
    pub(super) async fn closing(&self) {
        self.until(|table| table.is_closing).await;
    }

    /// Waits, during the shutdown, until no request is left.
    pub(super) async fn emptied(&self) {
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

impl Ticket {
    /// Counts `bytes` more of the body against the total, unless that would pass `most`.
    pub(super) fn try_hold(&mut self, bytes: usize, most: usize) -> bool {
        let mut table = lock(&self.admissions.table);
        let Some(total) = table.bytes.checked_add(bytes).filter(|total| *total <= most) else { return false };
        table.bytes = total;
        self.body_bytes += bytes;
        true
    }

    /// Counts the output that was last handed to the connection, in place of what was before it.
    /// Returns whether it is large enough to count.
    pub(super) fn set_unread(&mut self, bytes: usize) -> bool {
        let bytes = if bytes > SOCKET_BYTES { bytes } else { 0 };
        if bytes != self.unread_bytes {
            let mut table = lock(&self.admissions.table);
            table.bytes = table.bytes - std::mem::replace(&mut self.unread_bytes, bytes) + bytes;
        }
        bytes > 0
    }

    /// Says what a shutdown must end for this request.
    pub(super) fn attach(&self, peer: &Arc<Peer>, outbox: &Outbox) -> Result<(), Rejection> {
        let mut table = lock(&self.admissions.table);
        if table.is_closing {
            return Err(Rejection::shutting_down());
        }
        table.requests.insert(self.key, Some((Arc::clone(peer), outbox.clone())));
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut table = lock(&self.admissions.table);
        let _attached = table.requests.remove(&self.key);
        table.bytes -= self.body_bytes + self.unread_bytes;
        let is_last = table.is_closing && table.requests.is_empty();
        drop(table);
        if is_last {
            self.admissions.changed.notify_waiters();
        }
    }
}

fn shut_down() -> Closed {
    Closed::new("the server is shutting down", None, Output::default())
}
