//! Answers `subscriptions/listen`, a request that stays open while its notifications are sent.

use std::sync::Arc;

use crate::capability::revision::RevisionRange;
use crate::caps::ClientTasksExtension;
use crate::connection::{Budget, Charge};
use crate::json::ObjectWriter;
use crate::negotiation::{ReceivePermit, Requirement, SendPermit};
use crate::protocol::method::Method;
use crate::protocol::{RawJson, ResultType, RpcError, SubscriptionFilter, meta_key};
use crate::server::registry::{Subscriber, Subscription};
use crate::server::request::{NegotiatedClient, ParsedRequest, Request};
use crate::server::state::ServerState;

/// A `subscriptions/listen` request that has been accepted.
pub(super) struct Listen {
    server: Arc<ServerState>,
    /// The part of the client's filter that the gate permits.
    filter: SubscriptionFilter,
    /// A permit for the acknowledgement, and one for each notification in `filter`.
    permits: Vec<SendPermit<'static>>,
    subscription: Option<Subscription>,
    _charge: Charge,
}

impl Listen {
    /// Reads the request's filter, and leaves out what the server does not advertise.
    pub(super) fn accept(
        _: &ReceivePermit,
        server: &Arc<ServerState>,
        client: &NegotiatedClient,
        request: &ParsedRequest<'_>,
        budget: Budget,
    ) -> Result<Self, RpcError> {
        let asked: SubscriptionFilter = serde_json::from_str(request.params.notifications.unwrap_or("null"))
            .map_err(|_| {
                RpcError::invalid_params("`notifications` must be an object that says what to listen for")
            })?;
        if asked.task_ids.is_some() {
            let unmet =
                client.gate().unmet_by_client(RevisionRange::ALL, &Requirement::of::<ClientTasksExtension>());
            if !unmet.is_empty() {
                return Err(client.error_for_unmet(&unmet));
            }
        }
        let mut permits = Vec::from_iter(client.permit_notification(Method::Acknowledged));
        let mut permit =
            |method| client.permit_notification(method).map(|permit| permits.push(permit)).is_some();
        let mut filter = SubscriptionFilter::new();
        filter.tools_list_changed = asked.tools_list_changed.filter(|on| *on && permit(Method::ToolsChanged));
        filter.prompts_list_changed =
            asked.prompts_list_changed.filter(|on| *on && permit(Method::PromptsChanged));
        filter.resources_list_changed =
            asked.resources_list_changed.filter(|on| *on && permit(Method::ResourcesChanged));
        filter.resource_subscriptions =
            asked.resource_subscriptions.filter(|_| permit(Method::ResourceUpdated));

        let uris = filter.resource_subscriptions.as_deref().unwrap_or_default();
        Subscriber::check_uris(uris.len(), uris, server.config.settings.limits.subscriptions)?;
        // Each URI is kept in the request's text, in the filter, and by the subscriber.
        let uri_bytes = uris.iter().map(|uri| uri.len() + Subscriber::uri_bytes(uri)).sum::<usize>();
        let mut charge = budget.long_lived_charge();
        Subscriber::charge(&mut charge, request.json.len() + client.retained_bytes + uri_bytes)?;
        Ok(Listen { server: Arc::clone(server), filter, permits, subscription: None, _charge: charge })
    }

    /// How many subscriptions this counts as, against the client's limit.
    pub(super) fn subscription_count(&self) -> usize {
        self.uris().len().max(1)
    }

    /// Sends the acknowledgement and begins to notify, unless that has been done already.
    pub(super) fn start(&mut self, request: &Request) {
        if self.subscription.is_some() {
            return;
        }
        let (incoming, permits) = (&request.incoming, std::mem::take(&mut self.permits));
        let subscriber = Subscriber::new(
            incoming.outbox.clone(),
            Some(RawJson::of(&incoming.id)),
            permits,
            Charge::default(),
        );
        let subscribers = &self.server.registry.catalog.subscribers;
        self.subscription =
            Some(subscribers.register(&request.permit, subscriber, self.uris(), |subscriber| {
                subscriber
                    .notify(Method::Acknowledged, |params| _ = params.value("notifications", &self.filter));
            }));
    }

    /// Notifies until the connection closes, and then returns the result that ends the subscription.
    pub(super) async fn run(&mut self, request: &Request) -> String {
        self.start(request);
        request.incoming.peer.calls.closed().await;
        ObjectWriter::text(256, |result| {
            result.value("resultType", &ResultType::Complete).object("_meta", |meta| {
                meta.merge(&request.config.result_meta)
                    .value(meta_key::SUBSCRIPTION_ID, &request.incoming.id);
            });
        })
    }

    fn uris(&self) -> &[String] {
        self.filter.resource_subscriptions.as_deref().unwrap_or_default()
    }
}
