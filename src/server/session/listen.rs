//! Answers `subscriptions/listen`, a request that stays open while its notifications are sent.

use std::sync::Arc;

use crate::connection::{Budget, Charge};
use crate::json::ObjectWriter;
use crate::negotiation::{ReceivePermit, SendPermit};
use crate::protocol::method::Method;
use crate::protocol::{RawJson, ResultType, RpcError, SubscriptionFilter, meta_key};
use crate::server::registry::{Subscriber, Subscription};
use crate::server::request::{NegotiatedClient, ParsedRequest, Request};
use crate::server::state::ServerState;
use crate::server::tasks::Followed;

/// A `subscriptions/listen` request that has been accepted.
pub(super) struct Listen {
    server: Arc<ServerState>,
    /// The part of the client's filter that the gate permits.
    filter: SubscriptionFilter,
    /// A permit for the acknowledgement, and one for each notification in `filter`.
    permits: Vec<SendPermit<'static>>,
    subscription: Option<Subscription>,
    tasks: Option<Followed>,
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
        let max_subscriptions = server.config.settings.limits.subscriptions;
        let tasks = match asked.task_ids {
            Some(ids) => Followed::accept(server.tasks.as_ref(), client, ids, max_subscriptions)?,
            None => None,
        };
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
        filter.task_ids = tasks.as_ref().map(Followed::ids);

        let uris = filter.resource_subscriptions.as_deref().unwrap_or_default();
        Subscriber::check_uris(uris.len(), uris, max_subscriptions)?;
        // Each URI is kept in the request's text, in the filter, and by the subscriber.
        let uri_bytes = uris.iter().map(|uri| uri.len() + Subscriber::uri_bytes(uri)).sum::<usize>();
        let task_bytes = tasks.as_ref().map_or(0, Followed::retained_bytes);
        let mut charge = budget.long_lived_charge();
        Subscriber::charge(&mut charge, request.json.len() + client.retained_bytes + uri_bytes + task_bytes)?;
        Ok(Listen { server: Arc::clone(server), filter, permits, subscription: None, tasks, _charge: charge })
    }

    /// How many subscriptions this counts as, against the client's limit.
    pub(super) fn subscription_count(&self) -> usize {
        (self.uris().len() + self.filter.task_ids.as_ref().map_or(0, Vec::len)).max(1)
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
        let closed = request.incoming.peer.calls.closed();
        match &self.tasks {
            // Boxed, so that the many subscriptions that follow no task have a small future.
            Some(tasks) => tokio::select! {
                () = closed => {}
                never = Box::pin(tasks.notify(request)) => match never {},
            },
            None => closed.await,
        }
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
