//! What the host knows of one server. Calls read it, and the server's task keeps it up to date.

use std::sync::Arc;

use mcp_typestate::caps::Resources;
use mcp_typestate::negotiation::{Drift, Record};
use mcp_typestate::protocol::{Prompt, ResourceTemplate, Tool};
use mcp_typestate::{Capability, Client, Error, Lock};
use tokio::sync::{broadcast, watch};

use crate::config::ToolFilter;
use crate::error::HostError;
use crate::events::{Event, EventKind, Status};
use crate::names;
use crate::view::View;

/// One server of the config. It lasts as long as the host, through every restart and every lock.
pub(crate) struct Slot {
    pub name: String,
    pub prefix: String,
    pub filter: ToolFilter,
    pub state: watch::Sender<State>,
    events: broadcast::Sender<Event>,
}

pub(crate) struct State {
    /// Everything else here was made under this lock.
    pub lock: Option<Arc<Lock>>,
    pub status: Status,
    /// It stays while its process is started again.
    pub connection: Option<Connection>,
    /// The record of the last attempt to connect, if that failed.
    pub failed_record: Option<Arc<Record>>,
    pub tools: View<Tool>,
    pub prompts: View<Prompt>,
    pub templates: Vec<ResourceTemplate>,
    drift: Vec<Drift>,
    is_lazy: bool,
}

#[derive(Clone)]
pub(crate) struct Connection {
    pub client: Client<()>,
    /// Each call holds a receiver while it runs, so `closed` waits for them all.
    pub calls: watch::Sender<()>,
}

/// What a server's client lists, and how the server differs from its lock. A list is `None` if it could not
/// be read.
pub(crate) struct Survey {
    pub tools: Option<Vec<Tool>>,
    pub prompts: Option<Vec<Prompt>>,
    pub templates: Option<Vec<ResourceTemplate>>,
    pub drift: Vec<Drift>,
}

impl Slot {
    pub(crate) fn new(
        name: String,
        filter: ToolFilter,
        is_lazy: bool,
        events: broadcast::Sender<Event>,
    ) -> Self {
        let state = watch::Sender::new(State::without_lock(is_lazy));
        Slot { prefix: names::prefix(&name), name, filter, state, events }
    }

    /// Puts `lock` in force, unless it is the present one. No later call gets the old connection.
    pub(crate) fn set_lock(&self, lock: Option<Lock>) {
        self.state.send_if_modified(|state| {
            if state.lock.as_deref() == lock.as_ref() || matches!(state.status, Status::Closed) {
                return false;
            }
            *state = State::without_lock(state.is_lazy);
            if let Some(lock) = lock {
                state.tools = View::new(&self.prefix, &lock, None, |name| self.filter.allows(name));
                state.prompts = View::new(&self.prefix, &lock, None, |_| true);
                if lock.capabilities().any(|path| path == Resources::NAME) {
                    state.templates = lock.resource_templates().cloned().collect();
                }
                state.status = if state.is_lazy { Status::Idle } else { Status::Starting };
                state.lock = Some(Arc::new(lock));
            }
            self.emit(EventKind::Status(state.status.clone()));
            self.emit(EventKind::ListChanged);
            true
        });
    }

    pub(crate) fn close(&self) {
        self.state.send_modify(|state| {
            *state = State::without_lock(false);
            self.change_status(state, Status::Closed);
        });
    }

    /// The server's connection, once it has one. This starts a server that is idle, and has one that failed
    /// tried again.
    pub(crate) async fn connection(&self) -> Result<Connection, HostError> {
        if let Some(connection) = &self.state.borrow().connection {
            return Ok(connection.clone());
        }
        let mut changes = self.state.subscribe();
        self.start_if(|status| matches!(status, Status::Failed(_)));
        loop {
            // A new lock can make a lazy server idle again while we wait.
            self.start_if(|status| matches!(status, Status::Idle));
            match &*changes.borrow_and_update() {
                State { connection: Some(connection), .. } => return Ok(connection.clone()),
                State { status: Status::Idle | Status::Starting | Status::Restarting(_), .. } => {}
                State { status, .. } => {
                    return Err(HostError::NotRunning(vec![(self.name.clone(), status.clone())]));
                }
            }
            // The sender is ours, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// Waits until the server is no longer being started, and returns its status then.
    pub(crate) async fn settled(&self) -> Status {
        let mut changes = self.state.subscribe();
        let state = changes.wait_for(|state| !matches!(state.status, Status::Starting)).await;
        state.map_or(Status::Closed, |state| state.status.clone())
    }

    /// Makes a change for the task that serves under `lock`, unless another lock has replaced that one.
    pub(crate) fn update(&self, lock: &Arc<Lock>, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| state.has(lock).then(|| change(state)).is_some());
    }

    pub(crate) fn change_status(&self, state: &mut State, status: Status) {
        state.status = status.clone();
        let is_down = matches!(status, Status::Failed(_));
        self.emit(EventKind::Status(status));
        if is_down
            && (state.tools.hide_all()
                | state.prompts.hide_all()
                | replace(&mut state.templates, Some(Vec::new())))
        {
            self.emit(EventKind::ListChanged);
        }
    }

    /// Replaces the lists, and reports what is new in `survey`.
    pub(crate) fn apply(&self, state: &mut State, lock: &Lock, survey: Survey) {
        let Survey { tools, prompts, templates, mut drift } = survey;
        // Sorted, so that many differences take no quadratic time.
        drift.sort_by(|one, other| (one.kind, &one.name).cmp(&(other.kind, &other.name)));
        for found in &drift {
            let known =
                state.drift.binary_search_by(|old| (old.kind, &old.name).cmp(&(found.kind, &found.name)));
            if !known.is_ok_and(|index| state.drift[index] == *found) {
                self.emit(EventKind::Drift(found.clone()));
            }
        }
        state.drift = drift;

        let tools =
            tools.map(|tools| View::new(&self.prefix, lock, Some(tools), |name| self.filter.allows(name)));
        let prompts = prompts.map(|prompts| View::new(&self.prefix, lock, Some(prompts), |_| true));
        if replace(&mut state.tools, tools)
            | replace(&mut state.prompts, prompts)
            | replace(&mut state.templates, templates)
        {
            self.emit(EventKind::ListChanged);
        }
    }

    /// The events that tell a reader who knows nothing how the server stands.
    pub(crate) fn as_events(&self) -> Vec<Event> {
        let state = self.state.borrow();
        let drift = state.drift.iter().cloned().map(EventKind::Drift);
        let kinds =
            [EventKind::Status(state.status.clone()), EventKind::ListChanged].into_iter().chain(drift);
        kinds.map(|kind| Event { server: self.name.clone(), kind }).collect()
    }

    pub(crate) fn error(&self, error: impl Into<Error>) -> HostError {
        HostError::Client { server: self.name.clone(), error: error.into() }
    }

    fn start_if(&self, has_status: impl FnOnce(&Status) -> bool) {
        self.state.send_if_modified(|state| {
            let is_due = state.connection.is_none() && has_status(&state.status);
            is_due.then(|| self.change_status(state, Status::Starting)).is_some()
        });
    }

    /// Called while the state is locked, so that events are in the order of the changes.
    fn emit(&self, kind: EventKind) {
        // It fails only if nobody listens.
        let _ = self.events.send(Event { server: self.name.clone(), kind });
    }
}

impl State {
    fn without_lock(is_lazy: bool) -> Self {
        State {
            lock: None,
            status: Status::NotLocked,
            connection: None,
            failed_record: None,
            tools: View::default(),
            prompts: View::default(),
            templates: Vec::new(),
            drift: Vec::new(),
            is_lazy,
        }
    }

    pub(crate) fn has(&self, lock: &Arc<Lock>) -> bool {
        self.lock.as_ref().is_some_and(|own| Arc::ptr_eq(own, lock))
    }
}

/// Returns whether there is a `new` value, and it differs.
fn replace<T: PartialEq>(old: &mut T, new: Option<T>) -> bool {
    new.filter(|new| new != old).map(|new| *old = new).is_some()
}
