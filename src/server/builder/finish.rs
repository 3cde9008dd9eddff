//! Checks what a builder has collected, and makes the server.

use std::sync::Arc;

use crate::Role;
use crate::capability::revision::RevisionRange;
use crate::negotiation::Requirement;
use crate::server::config::{Config, Settings};
use crate::server::error::BuildError;
use crate::server::registry::Registry;
use crate::server::serve::Server;
use crate::server::service;
use crate::server::state::ServerState;

/// The part of `ServerBuilder::build` that is not generic, and so is compiled once.
pub(super) fn build(
    mut settings: Settings,
    mut registry: Registry,
    mut errors: Vec<String>,
    revisions: RevisionRange,
) -> Result<Server, BuildError> {
    errors.extend(service::finish(&mut settings, &registry, revisions));
    let unset =
        settings.needing_settings.iter().filter(|name| !settings.extension_settings.contains_key(*name));
    errors.extend(
        unset.map(|name| format!("`{name}` has settings that cannot be empty; give them with `extension`")),
    );
    #[cfg(feature = "validation")]
    if settings.validates_schemas {
        errors.extend(registry.catalog.compile_schemas());
    }
    registry.warn_of_unreachable(revisions);
    if let Some(cause) = Requirement::conflict(&settings.required, Role::Client, revisions) {
        tracing::warn!("no client can have all that this server requires: {cause}");
    }
    let config = Config::new(settings, revisions)
        .map_err(|error| errors.push(format!("no random key could be made: {error}")));
    let (Ok(config), true) = (config, errors.is_empty()) else { return Err(BuildError(errors)) };
    registry.catalog.finish_tools(config.settings.is_portable);
    let tasks = std::mem::take(&mut registry.tasks).into_host();
    Ok(Server::from_state(ServerState { config: Arc::new(config), registry, tasks }))
}
