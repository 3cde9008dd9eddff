//! What all the sessions of one server share.

use std::sync::Arc;

use super::config::Config;
use super::registry::Registry;

/// A server's settings and its handlers.
pub(crate) struct ServerState {
    /// Each running request also holds this. A request never needs the registry.
    pub config: Arc<Config>,
    pub registry: Registry,
}
