//! A server's settings, and the step that turns them into a server.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::Server;
use super::catalog::Shared;
use super::entry::Entry;
use super::seal::Sealer;
use super::stamp::{Cache, UNCACHED};
use crate::capability::Invariant;
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::connection::Members;
use crate::extension::Listener;
use crate::negotiation::{Requirement, capabilities};
use crate::protocol::{CacheScope, Implementation, Object, Shape, meta_key};
use crate::revision::{DefaultRevisions, Revision, Revisions};
use crate::{CapabilityInfo, ClientSide, Limits, Provable, Role};

/// Sets up a [`Server`]. `T` is the state that the next handlers get, and `V` is the revisions that
/// the server speaks.
///
/// There is no way to advertise a capability but to add what implements it.
#[must_use]
pub struct ServerBuilder<T = (), V = DefaultRevisions> {
    pub(super) settings: Settings,
    pub(super) shared: Arc<Shared>,
    pub(super) state: Arc<T>,
    pub(super) faults: Vec<String>,
    revisions: Invariant<V>,
}

/// All that is wrong with a server's handlers or settings.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("the server cannot be built: {}", .0.join("; "))]
pub struct BuildError(pub(super) Vec<String>);

/// What does not change once the server is built.
pub(super) struct Settings {
    pub info: Implementation,
    pub instructions: Option<String>,
    pub limits: Limits,
    pub advertised: BTreeMap<&'static str, RevisionRange>,
    pub extension_settings: BTreeMap<&'static str, Object>,
    /// The extensions whose settings do not read from `{}`.
    pub needing_settings: BTreeSet<&'static str>,
    /// What every client must have.
    pub required: Vec<Requirement>,
    pub page_size: usize,
    pub cache: Cache,
    pub input_timeout: Duration,
    pub state_key: Option<[u8; 32]>,
    pub completions: Option<Arc<Entry<()>>>,
    pub resource_listers: Vec<Arc<Entry<()>>>,
    /// By method, with the capability that each belongs to.
    pub requests: HashMap<&'static str, Arc<Entry<Vec<Requirement>>>>,
    pub listeners: HashMap<&'static str, Listener>,
}

pub(super) struct Core {
    pub settings: Settings,
    pub shared: Arc<Shared>,
    pub revisions: RevisionRange,
    pub sealer: Sealer,
    /// The `_meta` of a result in a revision without a handshake.
    pub result_meta: String,
}

impl ServerBuilder {
    pub(super) fn new(info: Implementation) -> Self {
        let settings = Settings {
            info,
            instructions: None,
            limits: Limits::default(),
            advertised: BTreeMap::new(),
            extension_settings: BTreeMap::new(),
            needing_settings: BTreeSet::new(),
            required: Vec::new(),
            page_size: usize::MAX,
            cache: UNCACHED,
            input_timeout: Duration::from_secs(600),
            state_key: None,
            completions: None,
            resource_listers: Vec::new(),
            requests: HashMap::new(),
            listeners: HashMap::new(),
        };
        ServerBuilder {
            settings,
            shared: Arc::default(),
            state: Arc::new(()),
            faults: Vec::new(),
            revisions: PhantomData,
        }
    }
}

impl<T, V> ServerBuilder<T, V> {
    /// Speaks only the revisions `W`: one, or a range. Call it before adding handlers, so that one
    /// that needs what `W` lacks does not compile.
    pub fn revision<W: Revisions>(self) -> ServerBuilder<T, W> {
        let ServerBuilder { settings, shared, state, faults, .. } = self;
        ServerBuilder { settings, shared, state, faults, revisions: PhantomData }
    }

    /// Shares `state` with the handlers that are added after this, through [`Context::state`](super::Context::state).
    pub fn state<U: Send + Sync + 'static>(self, state: U) -> ServerBuilder<U, V> {
        let ServerBuilder { settings, shared, faults, .. } = self;
        ServerBuilder { settings, shared, state: Arc::new(state), faults, revisions: PhantomData }
    }

    /// Replaces how the server introduces itself, to add a title or icons.
    pub fn info(mut self, info: Implementation) -> Self {
        self.settings.info = info;
        self
    }

    /// Tells clients how to use the server, in words for the model.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.settings.instructions = Some(instructions.into());
        self
    }

    /// Replaces the bounds on what a client can make this server hold.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Sends lists in pages of this many items. By default a list is one page, since many hosts
    /// read no more.
    pub fn page_size(mut self, items: usize) -> Self {
        self.settings.page_size = items.max(1);
        self
    }

    /// For how long, and by whom, the advertisement and the lists may be cached, from 2026-07-28.
    /// The default is for no time and privately, as it is for a resource that says nothing else.
    pub fn cache_lists(mut self, ttl: Duration, scope: CacheScope) -> Self {
        self.settings.cache = (ttl, scope);
        self
    }

    /// How long a client has for one round of input: 10 minutes. It has at most 10 s for `roots/list`
    /// and `ping`, which no person answers.
    pub fn input_timeout(mut self, timeout: Duration) -> Self {
        self.settings.input_timeout = timeout;
        self
    }

    /// The secret that seals `requestState`. Replicas that share it can continue each other's
    /// requests. Make it from a secure source of randomness; by default each server makes its own.
    pub fn state_key(mut self, key: [u8; 32]) -> Self {
        self.settings.state_key = Some(key);
        self
    }

    pub(super) fn advertise(&mut self, members: Vec<CapabilityInfo>) {
        self.settings.advertised.extend(members.iter().map(|member| (member.name(), member.revisions())));
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<T, V: Revisions> ServerBuilder<T, V> {
    /// Refuses every client that lacks the capabilities `S`.
    pub fn require<S: Provable<ClientSide, V>>(mut self) -> Self {
        self.settings.required.extend(Requirement::of::<S>());
        self
    }

    /// Finishes the server.
    ///
    /// # Errors
    ///
    /// If two handlers have one name, a tool's arguments are not an object, a URI template is not
    /// one that can be matched, or an extension lacks its settings. The error lists them all.
    pub fn build(self) -> Result<Server, BuildError> {
        build(self.settings, self.shared, self.faults, RevisionRange::of::<V>())
    }
}

fn build(
    settings: Settings,
    shared: Arc<Shared>,
    mut faults: Vec<String>,
    revisions: RevisionRange,
) -> Result<Server, BuildError> {
    let unset =
        settings.needing_settings.iter().filter(|name| !settings.extension_settings.contains_key(*name));
    faults.extend(
        unset.map(|name| format!("`{name}` has settings that cannot be empty; give them with `extension`")),
    );
    let sealer = Sealer::new(settings.state_key)
        .map_err(|error| faults.push(format!("no random key could be made: {error}")));
    let (Ok(sealer), true) = (sealer, faults.is_empty()) else { return Err(BuildError(faults)) };
    let result_meta = Members::text(128, |meta| _ = meta.value(meta_key::SERVER_INFO, &settings.info));
    Ok(Server { core: Arc::new(Core { settings, shared, revisions, sealer, result_meta }) })
}

impl Core {
    /// The `capabilities` object for `revision`.
    pub(super) fn advertisement(&self, revision: Revision) -> Object {
        let existing = self.settings.advertised.iter().filter(|(_, revisions)| revisions.contains(revision));
        // A map is written for the sake of its entries.
        let paths = existing.map(|(name, _)| *name).filter(|name| !path::is_map(name));
        capabilities::write(Role::Server, paths, |name| self.settings.extension_settings.get(name).cloned())
    }

    pub(super) fn info(&self, revision: Revision) -> Implementation {
        let mut info = self.settings.info.clone();
        info.shape(revision);
        info
    }

    /// The newest revision of an era that this server speaks.
    pub(super) fn newest(&self, handshake: bool) -> Option<Revision> {
        self.revisions.iter().rfind(|revision| revision.has_handshake() == handshake)
    }

    /// Newest first.
    pub(super) fn supported(&self) -> Vec<Revision> {
        self.revisions.iter().rev().collect()
    }
}

crate::text::debug_as_display!(BuildError);

impl<T, V> fmt::Debug for ServerBuilder<T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("name", &self.settings.info.name).finish_non_exhaustive()
    }
}
