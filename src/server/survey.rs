//! What a client would see of a server, worked out with no connection.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::handler::Handler;
use super::registry::{Entry, Items};
use super::request::NegotiatedClient;
use super::state::ServerState;
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::negotiation::{Advertisement, ItemKind, Record, Refusal, capabilities};
use crate::protocol::{Object, Shape, meta_key};
use crate::revision::Revision;
use crate::{Lock, Policy, Role};

/// One client's view of a server.
pub(super) struct Survey {
    /// What `Client::survey` would give. Its lists are empty if the client is refused.
    pub record: Record,
    /// What the server requires of every client, and this one lacks.
    pub refused_for: Vec<Refusal>,
    /// The listed items whose handlers need what the client lacks. Only the stateless era lists those.
    pub uncallable: Vec<(ItemKind, String, Vec<Refusal>)>,
}

impl Survey {
    /// The view of the client of `lock`. Version 1 does not say what its client declares, so that one is
    /// taken to have all that the server needs.
    pub(super) fn for_lock(server: &ServerState, lock: &Lock) -> Self {
        if lock.version() == 1 {
            return Survey::of_everything(server, Some(lock));
        }
        Survey::new(server, agreed(server, Some(lock)), lock.client_capabilities())
    }

    /// A lock that approves all that the server offers, with the settings of `old`.
    pub(super) fn own_lock(server: &ServerState, old: Option<&Lock>) -> Lock {
        let record = Survey::of_everything(server, old).record;
        let lock = old.cloned().or_else(|| Lock::new(&record, |_| true));
        let mut lock = lock.expect("both sides of a survey name the same revision");
        lock.reset(&record, |_| true);
        // This cannot fail: the lock has version 2 by now, and these capabilities are effective in its revision.
        let _ = lock.set_client_capabilities(&record.decision.provided);
        lock
    }

    /// The view of a client that has all that the handlers need, and all that the client of `lock` has.
    fn of_everything(server: &ServerState, lock: Option<&Lock>) -> Self {
        let revision = agreed(server, lock);
        let handlers: Vec<_> =
            handlers(&server.registry.catalog.items()).map(|(_, _, handler)| Arc::clone(handler)).collect();
        let needs =
            handlers.iter().flat_map(|handler| handler.needs()).chain(&server.config.settings.required);
        let declared =
            needs.map(|need| &*need.name).chain(lock.into_iter().flat_map(Lock::client_capabilities));
        let exists =
            |name: &&str| path::revisions(Role::Client, name).is_some_and(|range| range.contains(revision));
        Survey::new(server, revision, declared.filter(exists))
    }

    fn new<'a>(server: &ServerState, revision: Revision, declared: impl Iterator<Item = &'a str>) -> Self {
        let declared = capabilities::write(Role::Client, declared.collect::<BTreeSet<_>>(), |_| None);
        let seen_by_server = negotiate(server, revision, &declared);
        let refused_for = seen_by_server.decision.missing.clone();
        let client = NegotiatedClient::new(seen_by_server, &server.config).filter(|_| refused_for.is_empty());

        let items = server.registry.catalog.items();
        let client = client.as_ref();
        let offer = advertisement(server, revision)
            .with_tools(listed(items.tools.values(), client, |tool| tool))
            .with_prompt_definitions(listed(items.prompts.values(), client, |prompt| prompt))
            .with_resource_templates(listed(&items.templates, client, |template| &template.listed));
        let uncallable = handlers(&items).filter_map(|(kind, name, handler)| {
            let client = client.filter(|client| handler.is_listed_for(client))?;
            let unmet = client.gate().effective().unmet(handler.needs());
            (!unmet.is_empty()).then(|| (kind, name.to_owned(), unmet))
        });

        let only = RevisionRange { oldest: revision, newest: revision };
        let mut record = Record::new(Role::Client, only, Policy::allow_all());
        record.client.capabilities = declared;
        record.set_peer(&offer.info);
        record.decide();
        Survey { record, refused_for, uncallable: uncallable.collect() }
    }
}

/// The revision of `lock` if the server speaks it, and otherwise the server's newest.
fn agreed(server: &ServerState, lock: Option<&Lock>) -> Revision {
    let revisions = server.config.revisions;
    lock.map(Lock::revision).filter(|locked| revisions.contains(*locked)).unwrap_or(revisions.newest)
}

/// The server's record of a client that declares `capabilities`.
fn negotiate(server: &ServerState, revision: Revision, capabilities: &Object) -> Record {
    let mut record = server.config.new_record(Some(revision));
    record.client.revisions = vec![revision.to_string()];
    record.client.capabilities = capabilities.clone();
    record.decide();
    record
}

fn advertisement(server: &ServerState, revision: Revision) -> Advertisement {
    let config = &server.config;
    let (info, instructions) = (config.info(revision), &config.settings.instructions);
    let mut answer = json!({"capabilities": config.advertisement(revision), "instructions": instructions});
    if revision.has_handshake() {
        (answer["protocolVersion"], answer["serverInfo"]) = (json!(revision), json!(info));
        Advertisement::from_initialize_result(&answer)
    } else {
        (answer["supportedVersions"], answer["_meta"]) =
            (json!([revision]), json!({meta_key::SERVER_INFO: info}));
        Advertisement::from_discover_result(&answer)
    }
}

/// The definitions that `client` is sent, read back from the same text.
fn listed<'a, D: 'a, L: Clone + Shape + Serialize + DeserializeOwned>(
    entries: impl IntoIterator<Item = &'a Arc<Entry<D>>>,
    client: Option<&NegotiatedClient>,
    part: fn(&D) -> &L,
) -> Vec<L> {
    let read = |entry: &Arc<Entry<D>>| {
        let client = client.filter(|client| entry.handler.is_listed_for(client))?;
        serde_json::from_str(entry.json(client.revision, part)).ok()
    };
    entries.into_iter().filter_map(read).collect()
}

/// The handler of each item that a lock can pin.
fn handlers(items: &Items) -> impl Iterator<Item = (ItemKind, &str, &Arc<Handler>)> {
    let tools = items.tools.iter().map(|(name, entry)| (ItemKind::Tool, name.as_str(), &entry.handler));
    let prompts = items.prompts.iter().map(|(name, entry)| (ItemKind::Prompt, name.as_str(), &entry.handler));
    let templates = (items.templates.iter())
        .map(|entry| (ItemKind::Template, entry.definition.listed.uri_template.as_str(), &entry.handler));
    tools.chain(prompts).chain(templates)
}
