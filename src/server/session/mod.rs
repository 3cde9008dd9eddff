//! One client's connection. A message goes from the [`Router`], which finds its era and its client,
//! to the dispatcher, which takes it through the gate to what answers it.

mod dispatch;
mod handshake;
mod listen;
mod negotiator;
mod recent;
mod router;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub(crate) use recent::RecentClients;
pub(crate) use router::Router;

use super::request::{Meta, NegotiatedClient};
use super::state::ServerState;
use crate::connection::{Peer, Responder};
use crate::error::Closed;
use crate::protocol::RpcError;
use crate::{Limits, Role};
use handshake::Handshake;
use negotiator::Negotiator;
use recent::ClientCache;

/// The state of one connection, or of one HTTP session. Dropping it cancels the client's requests.
pub(crate) struct Session {
    pub server: Arc<ServerState>,
    pub peer: Arc<Peer>,
    /// Set by the first `initialize` that succeeds.
    handshake: OnceLock<Handshake>,
    stateless_clients: ClientCache,
}

impl Session {
    /// For a stream of bytes, which carries all of one client's messages.
    pub(crate) fn for_connection(server: &Arc<ServerState>) -> Self {
        Session::new(server, server.config.settings.limits, ClientCache::Connection(RecentClients::new(1)))
    }

    /// For a transport on which each stateless message has a session of its own. They share `recent`.
    pub(crate) fn for_endpoint(
        server: &Arc<ServerState>,
        limits: Limits,
        recent: Arc<RecentClients>,
    ) -> Self {
        Session::new(server, limits, ClientCache::Endpoint(recent))
    }

    fn new(server: &Arc<ServerState>, limits: Limits, stateless_clients: ClientCache) -> Self {
        let peer = Peer::new(Role::Server, limits);
        Session { server: Arc::clone(server), peer, handshake: OnceLock::new(), stateless_clients }
    }

    pub(crate) fn is_initialized(&self) -> bool {
        self.handshake.get().is_some()
    }

    /// Estimates the memory that an idle session keeps, apart from its subscriptions and its outbox.
    pub(crate) fn retained_bytes(&self) -> usize {
        size_of::<Session>() + size_of::<Peer>() + self.handshake.get().map_or(0, Handshake::retained_bytes)
    }

    /// The client that a stateless request describes in its `_meta`.
    pub(crate) fn stateless_client(&self, meta: Meta<'_>) -> Result<Arc<NegotiatedClient>, RpcError> {
        let client = match self.stateless_clients.find(meta) {
            Some(client) => client,
            None => {
                self.stateless_clients.forget_last();
                let client = self.negotiator().stateless(meta)?;
                self.stateless_clients.insert(meta, &client);
                client
            }
        };
        if !self.is_initialized() {
            self.peer.set_revision(client.revision);
        }
        Ok(client)
    }

    /// The client by which the gate judges a notification. `None` if there is no revision in common.
    ///
    /// A stateless notification need not describe its client. If it does not, it is taken to come
    /// from the client of this connection's last request or, failing that, from one that advertises nothing.
    fn notifying_client(&self, meta: Meta<'_>) -> Option<Arc<NegotiatedClient>> {
        let newest_stateless = self.server.config.newest_stateless;
        let describes_client =
            newest_stateless.is_some() && meta.names_stateless_version() && meta.capabilities.is_some();
        let negotiate = |meta: Meta<'_>| {
            self.stateless_clients.for_notification(meta, || self.negotiator().stateless(meta).ok())
        };
        if describes_client {
            return negotiate(meta);
        }
        if let Some(handshake) = self.handshake.get() {
            return Some(Arc::clone(&handshake.client));
        }
        let version = format!("\"{}\"", newest_stateless?);
        let anonymous = Meta { version: Some(&version), capabilities: Some("{}"), ..Meta::default() };
        self.stateless_clients.last().or_else(|| negotiate(anonymous))
    }

    /// Answers `initialize`, whose parameters are `json`.
    fn initialize(&self, json: &str, responder: Responder) {
        // If this client is refused, its notifications must not pass as those of an earlier request's.
        self.stateless_clients.forget_last();
        if let Err(error) = self.negotiator().check_size(json) {
            return responder.reply(Err(&error));
        }
        let mut params: Value = serde_json::from_str(json).unwrap_or_default();
        params.as_object_mut().map(|params| params.remove("_meta"));
        if let Some(handshake) = self.handshake.get() {
            return responder.reply(handshake.repeat(params).as_deref());
        }
        match self.negotiator().handshake(&params) {
            Ok((client, permit)) => {
                self.peer.set_revision(client.revision);
                let handshake =
                    Handshake::accept(&permit, &self.server, &self.peer, client, params, responder);
                self.handshake.get_or_init(|| handshake);
            }
            Err(error) => responder.reply(Err(&error)),
        }
    }

    fn negotiator(&self) -> Negotiator<'_> {
        Negotiator(&self.server.config)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.peer.close(Closed::new("the session has ended"));
    }
}
