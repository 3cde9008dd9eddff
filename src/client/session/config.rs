//! The builder's settings that a session keeps.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::Limits;
use crate::client::handlers::Handlers;
use crate::json::ObjectWriter;
use crate::protocol::{Implementation, Object, Shape, meta_key};
use crate::revision::Revision;

#[derive(Clone)]
pub(crate) struct Config {
    pub info: Implementation,
    pub limits: Limits,
    pub timeout: Duration,
    /// `None` to skip the probe and begin with `initialize`.
    pub probe_timeout: Option<Duration>,
    pub late_items_timeout: Duration,
    pub min_list_ttl: Duration,
    /// The server's capabilities that count as advertised whether they are or not.
    pub assumed: BTreeSet<String>,
    pub(in crate::client) handlers: Handlers,
    #[cfg(feature = "validation")]
    pub validates_results: bool,
    pub inject_trace_context: Option<Arc<InjectTraceContext>>,
}

/// Is given a request's span, and adds to its `_meta`.
type InjectTraceContext = dyn Fn(&tracing::Span, &mut Object) + Send + Sync;

impl Config {
    pub(crate) fn new(info: Implementation) -> Self {
        Config {
            info,
            limits: Limits::default(),
            timeout: Duration::from_secs(60),
            probe_timeout: Some(Duration::from_secs(3)),
            late_items_timeout: Duration::from_secs(2),
            min_list_ttl: Duration::ZERO,
            assumed: BTreeSet::new(),
            handlers: Handlers::default(),
            #[cfg(feature = "validation")]
            validates_results: false,
            inject_trace_context: None,
        }
    }

    /// How the client introduces itself, without the fields that `revision` lacks.
    pub(crate) fn info(&self, revision: Revision) -> Implementation {
        let mut info = self.info.clone();
        info.shape(revision);
        info
    }

    /// The `_meta` in which a stateless request says who sends it, as a JSON object.
    pub(crate) fn request_meta(&self, revision: Revision, capabilities: &Object) -> String {
        ObjectWriter::text(256, |meta| {
            meta.value(meta_key::PROTOCOL_VERSION, &revision)
                .value(meta_key::CLIENT_CAPABILITIES, capabilities)
                .value(meta_key::CLIENT_INFO, &self.info(revision));
        })
    }
}
