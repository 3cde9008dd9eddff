//! Finds the server that a URI belongs to.
//!
//! URIs are not rewritten, because results and other resources refer to them. A URI is sent to one server only,
//! and to none if several claim it, so that no server can shadow another's resources or learn of them.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mcp_typestate::caps::{Resources, ResourcesSubscribe};
use mcp_typestate::protocol::{ReadResourceResult, Resource, RpcError};
use mcp_typestate::server::{Context, HandlerError, ServerBuilder, ServerHandle};
use mcp_typestate::{Capability, Client, Error};
use mcp_typestate_common::escape::Escaped;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::lock;
use super::relay::Relay;
use super::upstream::{Upstream, Upstreams};
use crate::{Host, HostError};

/// A server that takes longer to list its resources is left out, so that it does not stall the others.
const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
/// The pause before subscribing again doubles between these bounds.
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(super) struct ResourceRouter {
    host: Host,
    upstreams: Upstreams,
}

/// A server whose lock approves `resources`, with its approved templates.
struct Candidate {
    upstream: Arc<Upstream>,
    templates: Vec<String>,
}

impl ResourceRouter {
    pub(super) fn new(host: Host, upstreams: Upstreams) -> Self {
        ResourceRouter { host, upstreams }
    }

    /// Adds the handlers that list and read resources, and if `subscribes` the one that follows them.
    pub(super) fn install(
        self: &Arc<Self>,
        mut builder: ServerBuilder,
        relay: Arc<Relay>,
        subscribes: bool,
    ) -> ServerBuilder {
        if subscribes {
            let (handle, router, relay) =
                (builder.handle::<ResourcesSubscribe>(), Arc::clone(self), Arc::clone(&relay));
            let updates = handle.clone();
            handle.while_subscribed(move |uri| {
                Arc::clone(&router).follow(Arc::clone(&relay), updates.clone(), uri)
            });
        }
        let (lister, reader) = (Arc::clone(self), Arc::clone(self));
        builder
            .list_resources(move |_: Context| Arc::clone(&lister).list())
            .read_resources(move |cx, uri| Arc::clone(&reader).read(Arc::clone(&relay), cx, uri))
    }

    async fn list(self: Arc<Self>) -> Result<Vec<Resource>, HandlerError> {
        let candidates = self.candidates();
        let mut listed = self.ask_for_lists(&candidates, |_| true).await;
        listed.retain(|resource| {
            let claimants = claimants(&candidates, &resource.uri);
            if claimants.len() > 1 {
                tracing::warn!("{}", contested(&resource.uri, &claimants));
            }
            claimants.len() <= 1
        });
        Ok(listed)
    }

    async fn read(
        self: Arc<Self>,
        relay: Arc<Relay>,
        cx: Context,
        uri: String,
    ) -> Result<ReadResourceResult, HandlerError> {
        let begin = async {
            let upstream = self.owner(&uri).await?;
            let server = upstream.name.clone();
            relay
                .begin(&cx, upstream, |host, options| async move {
                    host.call_at(&server, |client: Client<Resources>| {
                        options.apply(client.resources_read(uri))
                    })
                    .await
                })
                .await
        };
        relay.run(&cx, &relay.reads, begin).await
    }

    /// Passes on the updates of `uri`, across restarts and new locks. It never returns.
    async fn follow(
        self: Arc<Self>,
        relay: Arc<Relay>,
        handle: ServerHandle<ResourcesSubscribe>,
        uri: String,
    ) {
        let (calls_before, mut backoff, mut has_gap) =
            (relay.begun.load(Ordering::Relaxed), MIN_BACKOFF, false);
        loop {
            let subscribe = async {
                let owner = self.owner(&uri).await.map_err(|error| error.message)?;
                let client = self.host.client::<ResourcesSubscribe>(&owner.name).await;
                // The client has been told that it is subscribed, so a call since then may have caused an update.
                has_gap |= relay.begun.load(Ordering::Relaxed) != calls_before;
                let client = client.map_err(|error| error.to_string())?;
                client.resources_subscribe(&uri).await.map_err(|error| error.to_string())
            };
            match subscribe.await {
                Ok(mut updates) => {
                    if has_gap {
                        handle.resource_updated(&uri);
                    }
                    while let Some(update) = updates.next().await {
                        handle.resource_updated(update.as_ref().map_or(&uri, |update| &update.uri));
                    }
                    backoff = MIN_BACKOFF;
                }
                Err(cause) => tracing::warn!("`{}` cannot be subscribed to: {cause}", Escaped::new(&uri)),
            }
            has_gap = true;
            sleep(backoff).await;
            backoff = (backoff * 2).min(MAX_BACKOFF);
        }
    }

    /// The one server that lists `uri` or has a template for it. Failing that, the one that uses its scheme,
    /// since a result may link to a resource that is not listed.
    async fn owner(&self, uri: &str) -> Result<Arc<Upstream>, RpcError> {
        let candidates = self.candidates();
        if let [only] = &candidates[..] {
            return Ok(Arc::clone(&only.upstream));
        }
        let is_unknown = |candidate: &Candidate| lock(&candidate.upstream.resources).is_none();
        let were_all_unknown = candidates.iter().all(is_unknown);
        self.ask_for_lists(&candidates, is_unknown).await;
        if claimants(&candidates, uri).is_empty() && !were_all_unknown {
            self.ask_for_lists(&candidates, |_| true).await;
        }
        let mut found = claimants(&candidates, uri);
        if found.is_empty() {
            found.extend(candidates.iter().filter(|candidate| candidate.uses_scheme_of(uri)));
            found.truncate(if found.len() == 1 { 1 } else { 0 });
        }
        match found[..] {
            [] => Err(RpcError::resource_not_found(uri)),
            [owner] => Ok(Arc::clone(&owner.upstream)),
            _ => Err(RpcError::invalid_params(contested(uri, &found))),
        }
    }

    fn candidates(&self) -> Vec<Candidate> {
        let candidate = |upstream: &Arc<Upstream>| {
            let lock = self.host.lock(&upstream.name)?;
            lock.capabilities().find(|path| *path == Resources::NAME)?;
            // The lock's templates count too, so that a server keeps its URIs while it does not run.
            let live = self.host.resource_templates_of(&upstream.name);
            let templates =
                lock.resource_templates().chain(&live).map(|it| it.uri_template.clone()).collect();
            Some(Candidate { upstream: Arc::clone(upstream), templates })
        };
        self.upstreams.iter().filter_map(candidate).collect()
    }

    /// Has each candidate that `is_asked` list its resources, all at once, and notes their URIs.
    async fn ask_for_lists(
        &self,
        candidates: &[Candidate],
        is_asked: impl Fn(&Candidate) -> bool,
    ) -> Vec<Resource> {
        // With one server there is nobody to stall.
        let limit = if candidates.len() == 1 { Duration::MAX } else { LISTING_TIMEOUT };
        let asked = candidates.iter().enumerate().filter(|(_, candidate)| is_asked(candidate));
        let listings: JoinSet<_> = asked
            .map(|(index, candidate)| {
                let (host, upstream) = (self.host.clone(), Arc::clone(&candidate.upstream));
                async move { (index, list_one(&host, &upstream, limit).await) }
            })
            .collect();
        let mut listings = listings.join_all().await;
        listings.sort_by_key(|(index, _)| *index);
        listings.into_iter().flat_map(|(_, resources)| resources).collect()
    }
}

impl Candidate {
    fn uses_scheme_of(&self, uri: &str) -> bool {
        let Some(end) = uri.find(':') else { return false };
        let listed = lock(&self.upstream.resources);
        self.templates.iter().chain(listed.iter().flatten()).any(|own| own.starts_with(&uri[..=end]))
    }
}

async fn list_one(host: &Host, upstream: &Upstream, limit: Duration) -> Vec<Resource> {
    let listing = host.call_at(&upstream.name, |client: Client<Resources>| client.resources_list());
    let cause = match timeout(limit, listing).await {
        Ok(Ok(resources)) => {
            *lock(&upstream.resources) = Some(resources.iter().map(|it| it.uri.clone()).collect());
            return resources;
        }
        // Such a server has only templates, or its status has been reported.
        Ok(Err(HostError::Client { error: Error::NotImplemented { .. }, .. } | HostError::NotRunning(_))) => {
            None
        }
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some(format!("it gave no answer within {limit:?}")),
    };
    if let Some(cause) = cause {
        tracing::warn!(
            "the resources of the server `{}` are left out: {cause}",
            Escaped::new(&upstream.name)
        );
    }
    lock(&upstream.resources).get_or_insert_with(HashSet::new);
    Vec::new()
}

fn claimants<'a>(candidates: &'a [Candidate], uri: &str) -> Vec<&'a Candidate> {
    let claims = |candidate: &&Candidate| {
        lock(&candidate.upstream.resources).as_ref().is_some_and(|listed| listed.contains(uri))
            || candidate.templates.iter().any(|template| could_expand_to(template, uri))
    };
    candidates.iter().filter(claims).collect()
}

fn contested(uri: &str, claimants: &[&Candidate]) -> String {
    let names: Vec<_> = claimants.iter().map(|it| format!("`{}`", Escaped::new(&it.upstream.name))).collect();
    format!(
        "`{}` is withheld, because the servers {} claim it; decline `resources` for all but one, or give each a proxy of its own",
        Escaped::new(uri),
        names.join(" and ")
    )
}

/// Whether `uri` has the literal parts of `template`, in order. An expression can stand for any text.
fn could_expand_to(template: &str, uri: &str) -> bool {
    let mut parts = template.split('{');
    let Some(mut rest) = uri.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let mut literals = parts.map(|part| part.split_once('}').map_or(part, |(_, literal)| literal));
    let Some(last) = literals.next_back() else { return rest.is_empty() };
    literals.all(|literal| rest.split_once(literal).map(|(_, after)| rest = after).is_some())
        && rest.ends_with(last)
}
