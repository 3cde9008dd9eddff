//! What a session has once `initialize` has succeeded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use crate::connection::{Peer, Responder};
use crate::negotiation::ReceivePermit;
use crate::protocol::method::Method;
use crate::protocol::{InitializeResult, RawJson, RpcError};
use crate::server::input::fingerprint;
use crate::server::registry::{Subscriber, Subscription};
use crate::server::request::NegotiatedClient;
use crate::server::state::ServerState;

/// A client of the handshake era gets each of these that the server advertises, without opting in.
const NOTIFICATIONS: [Method; 4] =
    [Method::ToolsChanged, Method::PromptsChanged, Method::ResourcesChanged, Method::ResourceUpdated];

pub(super) struct Handshake {
    pub client: Arc<NegotiatedClient>,
    pub subscription: Subscription,
    /// A hash of the parameters of `initialize`, and its result, in case the client repeats it.
    params_hash: String,
    result: String,
    /// Whether `notifications/initialized` has come, or its absence has been logged.
    is_finished: AtomicBool,
}

impl Handshake {
    /// Replies to `initialize`, and subscribes the client to changes.
    pub(super) fn accept(
        permit: &ReceivePermit,
        server: &ServerState,
        peer: &Peer,
        client: Arc<NegotiatedClient>,
        params: Value,
        responder: Responder,
    ) -> Self {
        let (config, revision) = (&server.config, client.revision);
        let mut result =
            InitializeResult::new(revision.as_str(), config.advertisement(revision), config.info(revision));
        result.instructions.clone_from(&config.settings.instructions);
        let result = RawJson::of(&result).to_string();

        let permits = NOTIFICATIONS.into_iter().filter_map(|method| client.permit_notification(method));
        let charge = peer.outbox.budget().long_lived_charge();
        let subscriber = Subscriber::new(peer.outbox.clone(), None, permits.collect(), charge);
        let subscribers = &server.registry.catalog.subscribers;
        let subscription = subscribers.register(permit, subscriber, &[], |_| responder.reply(Ok(&result)));
        Handshake {
            client,
            subscription,
            params_hash: hash(params),
            result,
            is_finished: AtomicBool::new(false),
        }
    }

    /// The reply to a second `initialize`. It succeeds only with the same parameters as the first.
    pub(super) fn repeat(&self, params: Value) -> Result<String, RpcError> {
        if self.params_hash != hash(params) {
            let message = "this session is initialized already; to change anything, open another";
            return Err(RpcError::new(RpcError::INVALID_REQUEST, message));
        }
        Ok(self.result.clone())
    }

    /// Estimates the memory that this keeps, apart from the subscriptions.
    pub(super) fn retained_bytes(&self) -> usize {
        self.client.retained_bytes + self.result.len()
    }

    /// Notes that `notifications/initialized` has come.
    pub(super) fn finish(&self) {
        self.is_finished.store(true, Ordering::Relaxed);
    }

    /// Logs a warning, once, if a request comes before `notifications/initialized`.
    pub(super) fn warn_if_unfinished(&self) {
        if !self.is_finished.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "the client sent a request without `notifications/initialized`; it is served all the same"
            );
        }
    }
}

fn hash(mut params: Value) -> String {
    crate::policy::make_canonical(&mut params);
    fingerprint(&[&params.to_string()])
}
