//! What all the sessions of one server share.

use std::sync::Arc;

use super::config::Config;
use super::registry::Registry;
use super::tasks::TaskHost;

/// A server's settings and its handlers.
pub(crate) struct ServerState {
    /// Each running request also holds this. A request never needs the registry.
    pub config: Arc<Config>,
    pub registry: Registry,
    /// `None` unless the server has a task tool.
    pub tasks: Option<Arc<TaskHost>>,
}
