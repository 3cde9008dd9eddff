//! Caches the negotiations of stateless clients, so that one is not repeated and logged for each request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::server::request::{Meta, NegotiatedClient};
use crate::sync::lock;

/// The limit on the memory of one cached client of an endpoint, and on that of all the others together.
const MAX_CACHED_BYTES: usize = 2 << 20;

/// Where a session keeps its stateless clients.
pub(super) enum ClientCache {
    /// Holds only the client of this connection's last request.
    Connection(RecentClients),
    /// Shared by all the sessions of an HTTP endpoint, and so says nothing about who sent a message.
    Endpoint(Arc<RecentClients>),
}

/// The most recent negotiations. The key is the exact text in which a request describes its client,
/// so a hit gives the same result as negotiating again.
pub(crate) struct RecentClients {
    /// Newest first.
    clients: Mutex<VecDeque<([String; 3], Arc<NegotiatedClient>)>>,
    capacity: usize,
}

impl ClientCache {
    pub(super) fn find(&self, meta: Meta<'_>) -> Option<Arc<NegotiatedClient>> {
        self.recent().find(meta.client_description())
    }

    pub(super) fn insert(&self, meta: Meta<'_>, client: &Arc<NegotiatedClient>) {
        let key = meta.client_description();
        if matches!(self, ClientCache::Connection(_)) || entry_bytes(&key, client) <= MAX_CACHED_BYTES {
            self.recent().insert(key, client);
        }
    }

    /// Finds or negotiates the client of a notification. That does not make it the [`last`](Self::last).
    pub(super) fn for_notification(
        &self,
        meta: Meta<'_>,
        negotiate: impl FnOnce() -> Option<Arc<NegotiatedClient>>,
    ) -> Option<Arc<NegotiatedClient>> {
        self.find(meta).or_else(|| {
            let client = negotiate()?;
            if let ClientCache::Endpoint(_) = self {
                self.insert(meta, &client);
            }
            Some(client)
        })
    }

    /// The client of the last stateless request on this connection.
    pub(super) fn last(&self) -> Option<Arc<NegotiatedClient>> {
        let ClientCache::Connection(recent) = self else { return None };
        lock(&recent.clients).front().map(|(_, client)| Arc::clone(client))
    }

    pub(super) fn forget_last(&self) {
        if let ClientCache::Connection(recent) = self {
            lock(&recent.clients).clear();
        }
    }

    fn recent(&self) -> &RecentClients {
        match self {
            ClientCache::Connection(recent) => recent,
            ClientCache::Endpoint(recent) => recent,
        }
    }
}

impl RecentClients {
    pub(crate) fn new(capacity: usize) -> Self {
        RecentClients { clients: Mutex::default(), capacity }
    }

    fn find(&self, key: [&str; 3]) -> Option<Arc<NegotiatedClient>> {
        lock(&self.clients).iter().find(|(known, _)| *known == key).map(|(_, client)| Arc::clone(client))
    }

    fn insert(&self, key: [&str; 3], client: &Arc<NegotiatedClient>) {
        let (mut clients, mut bytes) = (lock(&self.clients), 0);
        clients.truncate(self.capacity.saturating_sub(1));
        clients.retain(|(known, client)| {
            bytes += entry_bytes(known, client);
            bytes <= MAX_CACHED_BYTES
        });
        clients.push_front((key.map(str::to_owned), Arc::clone(client)));
    }
}

fn entry_bytes(key: &[impl AsRef<str>], client: &NegotiatedClient) -> usize {
    key.iter().map(|part| part.as_ref().len()).sum::<usize>() + client.retained_bytes
}
