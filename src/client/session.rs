//! What all the clones of one client share. Nothing here is generic, so it is compiled once.

use std::sync::{Arc, Mutex};

use super::builder::Config;
use super::catalog::{Catalog, Freshness};
use super::sinks::Sinks;
use crate::connection::{Members, Peer, lock};
use crate::negotiation::{Drift, Gate, NegotiationError, Record, Requirement, Unproven};
use crate::protocol::{Implementation, LogLevel, Object, Shape, meta_key};
use crate::revision::Revision;
use crate::transport::Link;
use crate::{Error, Policy, Role};

/// What a `Client` points to. Only handles keep the connection open.
pub(super) struct Handle {
    pub session: Arc<Session>,
    pub link: Arc<Link>,
    /// The policies given to `restrict`, each of which must allow a call.
    pub restrictions: Arc<[Policy]>,
}

pub(super) struct Session {
    pub peer: Arc<Peer>,
    pub config: Arc<Config>,
    pub state: Mutex<Arc<State>>,
    pub catalog: Catalog,
    pub sinks: Sinks,
    #[cfg(feature = "http-client")]
    pub renewal: super::renewal::Renewal,
}

/// The negotiation in force. It is replaced as a whole, so a call never sees half of a change.
#[derive(Clone)]
pub(super) struct State {
    pub record: Arc<Record>,
    /// Meaningless until the record has a revision.
    pub revision: Revision,
    pub stage: Stage,
    pub greeting: Arc<Greeting>,
    /// The `_meta` that each request carries, as a JSON object. Empty in the handshake era.
    pub request_meta: Arc<str>,
    pub log_level: Option<LogLevel>,
    pub tools: Freshness,
    pub prompts: Freshness,
    /// How often the session has been negotiated again.
    pub renewals: u64,
    /// Whether it has to be, before anything more is sent.
    #[cfg(feature = "http-client")]
    pub has_lapsed: bool,
}

/// How far connecting has come.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Meeting,
    /// The handshake is finished. A server may need our answers before it can list anything.
    Listing,
    Accepted,
    Refused,
}

#[derive(Default)]
pub(super) struct Greeting {
    pub info: Option<Implementation>,
    pub instructions: Option<String>,
}

impl State {
    /// Whether the application's handlers may run for this server.
    pub(super) fn is_served(&self) -> bool {
        matches!(self.stage, Stage::Listing | Stage::Accepted) && self.record.decision.revision.is_some()
    }

    /// Fails while the server offers something that the policy refuses the connection for.
    pub(super) fn check_expected(&self) -> Result<(), NegotiationError> {
        if self.record.decision.unexpected.is_empty() {
            Ok(())
        } else {
            Err(NegotiationError { record: Arc::clone(&self.record) })
        }
    }
}

impl Handle {
    pub(super) fn with_gate<T>(&self, ask: impl FnOnce(Gate<'_>) -> T) -> T {
        ask(Gate::new(&self.session.state().record, &self.restrictions))
    }

    pub(super) fn prove(&self, requirements: Vec<Requirement>) -> Result<(), Unproven> {
        Unproven::unless_empty(self.with_gate(|gate| gate.unmet(requirements)))
    }

    pub(super) fn restricted(
        &self,
        mut policy: Policy,
        mut requirements: Vec<Requirement>,
    ) -> Result<Arc<Handle>, Error> {
        let faults = policy.faults();
        if !faults.is_empty() {
            return Err(Error::InvalidCall(format!("the policy is malformed: {}", faults.join("; "))));
        }
        if let Some(pin) = policy.revision {
            self.with_gate(|gate| gate.revision(pin.into())).map_err(Unproven::from)?;
        }
        // A tool that is allowed by name is held to its definition, unless the session does that already.
        let record = Arc::clone(&self.session.state().record);
        for name in policy.tools.entries().filter(|name| !record.policy.pins.contains_key(*name)) {
            if let Some(live) = record.listed.definition(name) {
                policy.pins.entry(name.to_owned()).or_insert_with(|| live.clone());
            }
        }
        requirements.extend(Requirement::of_policy(&policy, Role::Client));
        let restrictions = self.restrictions.iter().cloned().chain([policy]).collect();
        let handle =
            Handle { session: Arc::clone(&self.session), link: Arc::clone(&self.link), restrictions };
        handle.prove(requirements)?;
        Ok(Arc::new(handle))
    }
}

impl Session {
    /// `record` has only our side filled in, so the gate lets nothing through yet.
    pub(super) fn new(config: &Arc<Config>, record: Record) -> Arc<Self> {
        let state = State {
            record: Arc::new(record),
            revision: Revision::NEWEST,
            stage: Stage::Meeting,
            greeting: Arc::default(),
            request_meta: Arc::default(),
            log_level: None,
            tools: Freshness::default(),
            prompts: Freshness::default(),
            renewals: 0,
            #[cfg(feature = "http-client")]
            has_lapsed: false,
        };
        Arc::new(Session {
            peer: Peer::new(Role::Client, config.limits),
            config: Arc::clone(config),
            catalog: Catalog::new(&state.record.policy),
            state: Mutex::new(Arc::new(state)),
            sinks: Sinks::default(),
            #[cfg(feature = "http-client")]
            renewal: Default::default(),
        })
    }

    pub(super) fn state(&self) -> Arc<State> {
        Arc::clone(&lock(&self.state))
    }

    pub(super) fn amend<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(Arc::make_mut(&mut lock(&self.state)))
    }

    /// Changes an input of the record, and decides again.
    pub(super) fn redecide(&self, change: impl FnOnce(&mut Record)) -> Arc<Record> {
        self.amend(|state| {
            let record = Arc::make_mut(&mut state.record);
            change(record);
            record.decide();
            Arc::clone(&state.record)
        })
    }

    /// Notes something about the server in the record, once.
    pub(super) fn warn(&self, warning: String) {
        if self.state().record.would_keep(&warning) {
            tracing::warn!("{warning}");
            self.amend(|state| Arc::make_mut(&mut state.record).warn_all([warning]));
        }
    }

    /// Reports how the session has changed since `before`, if it has.
    pub(super) fn publish(&self, before: &Record) -> Vec<Drift> {
        let now = Arc::clone(&self.state().record);
        if std::ptr::eq(before, &*now) {
            return Vec::new();
        }
        let drift = Drift::between(before, &now);
        if !drift.is_empty() {
            now.emit();
        }
        for change in &drift {
            tracing::warn!(target: "mcp_typestate::drift", "{change}");
            self.sinks.drift(change, &self.peer.limits);
        }
        drift
    }

    /// The `_meta` of a request in a revision without a handshake.
    pub(super) fn request_meta(&self, revision: Revision, capabilities: &Object) -> String {
        let mut info = self.config.info.clone();
        info.shape(revision);
        Members::text(256, |meta| {
            meta.value(meta_key::PROTOCOL_VERSION, &revision)
                .value(meta_key::CLIENT_CAPABILITIES, capabilities)
                .value(meta_key::CLIENT_INFO, &info);
        })
    }
}
