//! The negotiation that is in force, which all the handles of one client share.
//!
//! Nothing in the engine is generic over a set or a revision, so it is compiled once.

mod config;
mod digest_check;
mod renewal;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, RwLock, Weak};

pub(super) use config::Config;
use digest_check::DigestCheck;
use renewal::Renewal;

use super::handlers::RootsObserver;
use crate::Role;
use crate::connection::Peer;
use crate::error::Error;
use crate::negotiation::{Denied, Gate, Message, Phase, Record, Scope};
use crate::protocol::method::Method;
use crate::protocol::{Implementation, LogLevel};
use crate::revision::Revision;
use crate::sync::{lock, read, write};
use crate::transport::{Link, TransportInfo};

/// One client's view of one server.
pub(super) struct Session {
    pub peer: Arc<Peer>,
    pub config: Arc<Config>,
    pub transport: TransportInfo,
    pub renewal: Renewal,
    /// A draft shares it with the session that it is to replace.
    pub digest_check: Arc<DigestCheck>,
    /// Whether an HTTP server answered `initialize` without a session id.
    pub is_sessionless: AtomicBool,
    /// It is replaced as a whole, so a call never sees half of a change.
    state: RwLock<Arc<State>>,
    /// The handles that were made with `restrict`. Their scopes follow each new decision.
    restricted: Mutex<Vec<Weak<Access>>>,
}

/// A snapshot of a session.
#[derive(Clone)]
pub(super) struct State {
    pub record: Arc<Record>,
    pub phase: Phase,
    /// It and `era` are meaningless until the record has a revision.
    pub revision: Revision,
    pub era: Era,
    pub introduction: Arc<Introduction>,
    pub log_level: Option<LogLevel>,
    /// How often the session has been negotiated again.
    pub generation: u64,
}

/// Whether the agreed revision has a handshake. It is decided once for each negotiation.
#[derive(Clone)]
pub(super) enum Era {
    /// The server keeps what was said in `initialize`, our subscriptions and our log level.
    Handshake,
    /// Each request says who sends it, in this `_meta` object.
    Stateless { request_meta: Arc<str> },
}

/// What the server said about itself, besides its capabilities.
#[derive(Default)]
pub(super) struct Introduction {
    pub info: Option<Implementation>,
    pub instructions: Option<String>,
}

/// What a handle brings to each of its calls.
pub(super) struct Access {
    scope: RwLock<Scope>,
    /// The connection ends when the last of these is dropped. The session's own tasks hold none.
    pub link: Arc<Link>,
}

impl Session {
    /// `record` has only our side filled in, so the gate permits nothing but the handshake.
    pub(super) fn new(config: &Arc<Config>, transport: TransportInfo, record: Record) -> Arc<Self> {
        Session::on(Peer::new(Role::Client, config.limits), config, transport, Arc::default(), record)
    }

    /// A second session on the same connection, on which it can be negotiated again without any
    /// handle seeing the steps.
    pub(super) fn draft(&self) -> Arc<Self> {
        let mut record = Record::clone(&self.state().record);
        record.set_peer(&Default::default());
        record.decide();
        Session::on(
            Arc::clone(&self.peer),
            &self.config,
            self.transport,
            Arc::clone(&self.digest_check),
            record,
        )
    }

    /// Makes a [`draft`](Self::draft)'s negotiation the one in force. If that agreed no revision, the
    /// session stays expired.
    pub(super) fn adopt(&self, draft: &Session) {
        let draft = draft.state();
        self.update(|state| {
            // The policy stays ours, since an approval may have been given meanwhile. It gains the
            // pins of the items that the draft saw first.
            let mut record = Record::clone(&draft.record);
            record.policy.clone_from(&state.record.policy);
            record.policy.inherit_pins(&draft.record.policy);
            if record.decision.revision.is_some() {
                (state.phase, state.revision, state.era) = (Phase::Open, draft.revision, draft.era.clone());
            }
            (state.record, state.introduction) = (Arc::new(record), Arc::clone(&draft.introduction));
            state.generation += 1;
            self.decide(state);
        });
    }

    fn on(
        peer: Arc<Peer>,
        config: &Arc<Config>,
        transport: TransportInfo,
        digest_check: Arc<DigestCheck>,
        record: Record,
    ) -> Arc<Self> {
        let state = State {
            record: Arc::new(record),
            phase: Phase::Handshake,
            revision: Revision::NEWEST,
            era: Era::Handshake,
            introduction: Arc::default(),
            log_level: None,
            generation: 0,
        };
        Arc::new(Session {
            peer,
            config: Arc::clone(config),
            transport,
            renewal: Renewal::default(),
            digest_check,
            is_sessionless: AtomicBool::new(false),
            state: RwLock::new(Arc::new(state)),
            restricted: Mutex::default(),
        })
    }

    pub(super) fn state(&self) -> Arc<State> {
        Arc::clone(&read(&self.state))
    }

    pub(super) fn is_stateless(&self) -> bool {
        matches!(read(&self.state).era, Era::Stateless { .. })
    }

    pub(super) fn record(&self) -> Arc<Record> {
        Arc::clone(&read(&self.state).record)
    }

    /// Runs `ask` with the gate of a handle, or with `None` that of the session itself.
    ///
    /// The state is locked meanwhile. So a message that `ask` queues is in the outbox before any new
    /// negotiation begins, and `ask` must not call another method of the session.
    pub(super) fn with_gate<T>(&self, access: Option<&Access>, ask: impl FnOnce(Gate<'_>, &State) -> T) -> T {
        let state = read(&self.state);
        let scope = access.map(|access| read(&access.scope));
        ask(Gate::new(&state.record, state.phase, scope.as_deref()), &state)
    }

    /// Makes the access of a new handle. `scope` is given the record as it is now.
    pub(super) fn new_access(&self, link: Arc<Link>, scope: impl FnOnce(&Record) -> Scope) -> Arc<Access> {
        // Locked until the handle is registered, so that its scope misses no decision.
        let state = read(&self.state);
        let scope = scope(&state.record);
        let is_restricted = scope.is_restricted();
        let access = Arc::new(Access { scope: RwLock::new(scope), link });
        if is_restricted {
            let mut restricted = lock(&self.restricted);
            // Dropped handles are removed only when the list is full, which keeps this amortized O(1).
            if restricted.len() == restricted.capacity() {
                restricted.retain(|access| access.strong_count() > 0);
                let live = restricted.len();
                restricted.reserve(live);
            }
            restricted.push(Arc::downgrade(&access));
        }
        access
    }

    /// Changes the state in a way that does not affect the decision.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(Arc::make_mut(&mut write(&self.state)))
    }

    /// Changes an input of the record, and decides again. Returns the new record.
    pub(super) fn redecide(&self, change: impl FnOnce(&mut Record)) -> Arc<Record> {
        self.update(|state| {
            change(Arc::make_mut(&mut state.record));
            self.decide(state);
            Arc::clone(&state.record)
        })
    }

    /// Within [`update`](Self::update): brings the decision and the restricted handles up to date
    /// with the record's inputs.
    pub(super) fn decide(&self, state: &mut State) {
        Arc::make_mut(&mut state.record).decide();
        for access in lock(&self.restricted).iter().filter_map(Weak::upgrade) {
            write(&access.scope).update_from(&state.record);
        }
    }

    /// Adds a warning to the record and to the log, unless the record has it already.
    pub(super) fn warn(&self, warning: String) {
        if self.record().would_keep(&warning) {
            tracing::warn!("{warning}");
            self.update(|state| Arc::make_mut(&mut state.record).warn_all([warning]));
        }
    }

    /// Finishes the handshake. From now on the server's requests are answered, since it may need our
    /// roots before it can list anything.
    pub(super) fn open(self: &Arc<Self>) {
        self.update(|state| state.phase = Phase::Open);
        self.notify_if_permitted(Method::Initialized);
        self.config.handlers.observe_roots(Arc::<Session>::downgrade(self));
    }

    /// Requests a new negotiation. Until there is one, the gate permits no sending.
    pub(super) fn expire(&self) {
        self.expire_generation(self.state().generation);
    }

    /// As [`expire`](Self::expire), unless a later negotiation has already replaced that one.
    pub(super) fn expire_generation(&self, generation: u64) {
        self.update(|state| {
            if state.phase == Phase::Open && state.generation == generation {
                state.phase = Phase::Expired;
                self.renewal.request();
            }
        });
    }

    /// As [`expire`](Self::expire), because the answer to `method` suggests that the server has
    /// changed. It does nothing if the same method has done so recently.
    pub(super) fn recheck_after(&self, method: &'static str) {
        if self.renewal.is_recheck_due(method) {
            self.expire();
        }
    }

    /// Whether another server can take this one's place without our being told. A byte stream would
    /// close, and an HTTP session would expire.
    pub(super) fn server_may_change_silently(&self) -> bool {
        self.transport.is_http() && (self.is_stateless() || self.is_sessionless.load(Ordering::Acquire))
    }

    /// Returns at once unless the session has expired. Otherwise waits for the next attempt to renew it.
    pub(super) async fn wait_for_renewal(&self) -> Result<(), Error> {
        tokio::select! {
            biased;
            outcome = self.renewal.wait(|| self.state().phase == Phase::Expired) => {
                outcome.map_err(|cause| self.transport.renewal_error(&cause))
            }
            () = self.peer.calls.closed() => self.peer.calls.check_open(),
        }
    }

    /// The error that a caller gets when the gate gives no permit.
    pub(super) fn error_for(&self, denied: Denied) -> Error {
        match denied {
            Denied::Unexpected(error) => error.into(),
            denied => denied.into_refusal().map_or_else(|| self.transport.expired_error(), Error::from),
        }
    }

    /// Sends a notification that has no parameters, if the revision has it and we advertised it.
    fn notify_if_permitted(&self, method: Method) {
        self.with_gate(None, |gate, _| {
            if let Ok(permit) = gate.send(Message::Plain(method)) {
                self.peer.outbox.notify_coalesced(&permit, |_| {});
            }
        });
    }
}

impl RootsObserver for Session {
    fn roots_changed(&self) {
        self.notify_if_permitted(Method::RootsChanged);
    }
}

impl State {
    /// The session's own gate, for code that must not hold the session's lock.
    pub(super) fn gate(&self) -> Gate<'_> {
        Gate::new(&self.record, self.phase, None)
    }
}

impl Access {
    /// Runs `inspect` with the handle's scope locked, so it must not call the session.
    pub(super) fn with_scope<T>(&self, inspect: impl FnOnce(&Scope) -> T) -> T {
        inspect(&read(&self.scope))
    }
}
