//! Lists a server as the client of a lock would see it.

use std::sync::Arc;

use mcp_typestate::negotiation::{ItemKind, Record};
use mcp_typestate::revision::Revision;
use mcp_typestate::{Error, Lock, Policy};

use crate::failure::{Failure, Outcome};
use crate::server::{self, Lists, Server};

/// One record for all of `locks`, which must agree in version, revision and the client's capabilities.
///
/// Without `revision`, it connects at the locked one. If the server turns that down, it finds out what the
/// server speaks now.
pub async fn survey(server: &Server, locks: &[&Lock], revision: Option<Revision>) -> Outcome<Arc<Record>> {
    let (locked, declared) = (locks[0].revision(), server.declared(Some(locks[0])));
    let needs = |kind| locks.iter().any(|lock| lock.approved(kind).next().is_some());
    let lists = match locks[0].version() {
        1 => Lists::Tools,
        _ => {
            Lists::All { needs_prompts: needs(ItemKind::Prompt), needs_templates: needs(ItemKind::Template) }
        }
    };
    let expected: Vec<_> =
        locks.iter().flat_map(|lock| lock.tools()).map(|tool| tool.name.as_str()).collect();
    let error =
        match server.connect(Policy::allow_all().revision(revision.unwrap_or(locked)), &declared).await {
            Ok(client) => return server.survey(client, &expected, lists).await,
            Err(error) => error,
        };
    if revision.is_none() && server::may_have_refused_revision(&error) {
        match server.connect(Policy::allow_all(), &declared).await {
            Ok(client) if client.revision() != locked => {
                return server.survey(client, &expected, lists).await;
            }
            Ok(client) => client.close().await,
            Err(again) if matches!(again.error(), Error::Negotiation(_)) => {
                return Ok(again.record().clone().into());
            }
            Err(_) => {}
        }
    }
    Err(Failure::from(&error))
}
