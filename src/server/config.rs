//! A server's settings, and what is derived from them once it is built.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::input::Sealer;
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::json::ObjectWriter;
use crate::negotiation::{Record, Requirement, capabilities};
use crate::protocol::{CacheScope, Implementation, Object, Shape, meta_key};
use crate::revision::Revision;
use crate::{Limits, Lock, Policy, Role};

/// Everything about a built server except its handlers. It never changes.
pub(crate) struct Config {
    pub settings: Settings,
    pub revisions: RevisionRange,
    /// The newest of `revisions` that begins with `initialize`, if there is one.
    pub newest_handshake: Option<Revision>,
    /// The newest of `revisions` in which each request stands alone, if there is one.
    pub newest_stateless: Option<Revision>,
    pub sealer: Sealer,
    /// The `_meta` of each result in a stateless revision, as JSON text.
    pub result_meta: Arc<str>,
}

/// What the builder collects.
pub(crate) struct Settings {
    pub info: Implementation,
    pub instructions: Option<String>,
    pub limits: Limits,
    /// Each capability by its wire path, with the revisions in which one of its markers exists.
    pub advertised: BTreeMap<&'static str, BTreeSet<Revision>>,
    /// Capabilities that are advertised in one revision, because a lock of that revision has them.
    pub locked_capabilities: BTreeSet<(Revision, String)>,
    /// The locks of the services, until the server is built.
    pub locks: Vec<Lock>,
    pub extension_settings: BTreeMap<&'static str, Object>,
    /// The extensions for which `{}` is not a valid value of their settings.
    pub needing_settings: BTreeSet<&'static str>,
    /// What every client must have.
    pub required: Vec<Requirement>,
    /// Whether tools' schemas are rewritten for arbitrary hosts, and quoted arguments are read.
    pub is_portable: bool,
    /// Whether tools' arguments and structured results are validated against their schemas.
    #[cfg(feature = "validation")]
    pub validates_schemas: bool,
    pub extract_trace_context: Option<Box<ExtractTraceContext>>,
    pub page_size: usize,
    pub list_cache: CacheHint,
    pub input_timeout: Duration,
    pub state_key: Option<[u8; 32]>,
}

/// Is given a request's span and its `_meta`.
type ExtractTraceContext = dyn Fn(&tracing::Span, &Object) + Send + Sync;

/// The `ttlMs` and `cacheScope` of a result.
#[derive(Clone, Copy)]
pub(crate) struct CacheHint {
    pub ttl: Duration,
    pub scope: CacheScope,
}

impl Config {
    /// Fails if no key was given for `requestState`, and the system has no randomness to make one.
    pub(crate) fn new(settings: Settings, revisions: RevisionRange) -> Result<Self, getrandom::Error> {
        let newest =
            |has_handshake| revisions.iter().rfind(|revision| revision.has_handshake() == has_handshake);
        let result_meta =
            ObjectWriter::text(128, |meta| _ = meta.value(meta_key::SERVER_INFO, &settings.info));
        Ok(Config {
            revisions,
            newest_handshake: newest(true),
            newest_stateless: newest(false),
            sealer: Sealer::new(settings.state_key)?,
            result_meta: result_meta.into(),
            settings,
        })
    }

    /// The `capabilities` object for `revision`.
    pub(crate) fn advertisement(&self, revision: Revision) -> Object {
        let existing = self.settings.advertised.iter().filter(|(_, revisions)| revisions.contains(&revision));
        // A map such as `extensions` is written only if it has an entry.
        let paths = existing.map(|(name, _)| *name).filter(|name| !path::is_map(name));
        let locked = self.settings.locked_capabilities.iter().filter(|(within, _)| *within == revision);
        let paths = paths.chain(locked.map(|(_, name)| name.as_str()));
        capabilities::write(Role::Server, paths, |name| self.settings.extension_settings.get(name).cloned())
    }

    /// A record with only the server's side filled in.
    pub(crate) fn new_record(&self, agreed: Option<Revision>) -> Record {
        let Config { settings, revisions, .. } = self;
        let mut record = Record::new(Role::Server, *revisions, Policy::allow_all());
        record.server.name = Some(settings.info.name.clone());
        record.server.version = Some(settings.info.version.clone());
        record.server.capabilities = self.advertisement(agreed.unwrap_or(revisions.newest));
        record.required.clone_from(&settings.required);
        record
    }

    /// The server's name and version, with the other fields that `revision` has.
    pub(crate) fn info(&self, revision: Revision) -> Implementation {
        let mut info = self.settings.info.clone();
        info.shape(revision);
        info
    }

    /// The revisions that this server speaks, newest first.
    pub(crate) fn supported_revisions(&self) -> Vec<Revision> {
        self.revisions.iter().rev().collect()
    }

    /// The revision called `name`, if this server speaks it.
    pub(crate) fn supported_revision(&self, name: &str) -> Option<Revision> {
        name.parse().ok().filter(|revision| self.revisions.contains(*revision))
    }

    pub(crate) fn accepts_handshake(&self) -> bool {
        self.newest_handshake.is_some()
    }

    pub(crate) fn accepts_stateless(&self) -> bool {
        self.newest_stateless.is_some()
    }
}

impl Settings {
    pub(crate) fn new(info: Implementation) -> Self {
        Settings {
            info,
            instructions: None,
            limits: Limits::default(),
            advertised: BTreeMap::new(),
            locked_capabilities: BTreeSet::new(),
            locks: Vec::new(),
            extension_settings: BTreeMap::new(),
            needing_settings: BTreeSet::new(),
            required: Vec::new(),
            is_portable: false,
            #[cfg(feature = "validation")]
            validates_schemas: false,
            extract_trace_context: None,
            page_size: usize::MAX,
            list_cache: CacheHint::UNCACHED,
            input_timeout: Duration::from_secs(600),
            state_key: None,
        }
    }
}

impl CacheHint {
    pub(crate) const UNCACHED: CacheHint = CacheHint { ttl: Duration::ZERO, scope: CacheScope::Private };
}
