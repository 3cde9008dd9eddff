//! The negotiations of recent stateless requests, so that a client is not judged and logged for each.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::session::ClientView;
use crate::connection::lock;

/// The most text that is kept, besides that of the newest.
const MAX_BYTES: usize = 1 << 20;

/// A request's revision, capabilities and name, as it wrote them.
type Written<'a> = [&'a str; 3];

/// It is only a cache: each request is judged by what it says itself.
pub(super) struct RecentClients {
    /// Newest first.
    clients: Mutex<VecDeque<([String; 3], Arc<ClientView>)>>,
    most: usize,
}

impl RecentClients {
    pub(super) fn new(most: usize) -> Self {
        RecentClients { clients: Mutex::default(), most }
    }

    pub(super) fn find(&self, written: Written<'_>) -> Option<Arc<ClientView>> {
        lock(&self.clients).iter().find(|(known, _)| *known == written).map(|(_, client)| Arc::clone(client))
    }

    pub(super) fn keep(&self, written: Written<'_>, client: &Arc<ClientView>) {
        let (mut clients, mut bytes) = (lock(&self.clients), 0);
        clients.truncate(self.most.saturating_sub(1));
        clients.retain(|(known, _)| {
            bytes += known.iter().map(String::len).sum::<usize>();
            bytes <= MAX_BYTES
        });
        clients.push_front((written.map(str::to_owned), Arc::clone(client)));
    }
}
