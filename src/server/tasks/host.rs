//! A server's tasks: who may see each one, and how its record is read and changed.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::memory::MemoryStore;
use super::record::TaskRecord;
use super::store::{DynStore, StoreFuture};
use super::watch::{Watch, Watchers};
use super::{NewTask, TaskLimits, TaskStore, TaskWrite};
use crate::connection::Budget;
use crate::negotiation::TaskSystemKind;
use crate::protocol::{RawJson, RpcError};
use crate::server::input::fingerprint;
use crate::server::request::Request;
use crate::text::Escaped;

const STORE_TIMEOUT: Duration = Duration::from_secs(10);

/// How often a change is tried on a record that others keep changing.
const MAX_ATTEMPTS: usize = 100;

/// What the builder collects.
#[derive(Default)]
pub(crate) struct TaskSettings {
    /// Whether a task tool has been added.
    pub is_hosting: bool,
    pub limits: TaskLimits,
    /// The tools whose handlers start their tasks themselves.
    pub deferred: HashSet<String>,
    store: Option<Box<dyn DynStore>>,
}

/// The tasks of a server that hosts some.
pub(crate) struct TaskHost {
    pub(super) limits: TaskLimits,
    pub(super) deferred: HashSet<String>,
    /// For what the running tasks hold.
    pub(super) budget: Budget,
    pub(super) watchers: Watchers,
    store: Box<dyn DynStore>,
    /// Whether other replicas may use the store.
    is_shared: bool,
}

/// Why a task could not be read or written.
pub(super) enum TaskError {
    /// It does not exist, has expired, or is another caller's. A client is not told which.
    Unknown,
    /// The record would pass `task_bytes`, or the store has no room.
    Full,
    /// The store failed, which has been logged.
    Store,
}

impl TaskSettings {
    pub(crate) fn set_store(&mut self, store: impl TaskStore) {
        self.store = Some(Box::new(store));
    }

    /// `None` if the server has no task tool.
    pub(crate) fn into_host(self) -> Option<Arc<TaskHost>> {
        let limits = self.limits.clamped();
        self.is_hosting.then(|| {
            Arc::new(TaskHost {
                limits,
                deferred: self.deferred,
                budget: Budget::new(&Arc::default(), limits.held_bytes, 0),
                watchers: Watchers::default(),
                is_shared: self.store.is_some(),
                store: self.store.unwrap_or_else(|| Box::new(MemoryStore::new(limits.held_bytes))),
            })
        })
    }
}

impl TaskHost {
    /// Stores a new task for the caller of `request`, and returns its id and its record.
    pub(super) async fn create(
        &self,
        request: &Request,
        ttl: Duration,
    ) -> Result<(String, TaskRecord), RpcError> {
        let id = random_id().ok_or_else(|| RpcError::internal("no random id could be made for the task"))?;
        let heartbeat_timeout = self.is_shared.then_some(self.limits.heartbeat_timeout);
        let record = TaskRecord::new(access_of(request), ttl, heartbeat_timeout);
        let (json, owner) = (RawJson::of(&record), owner_of(request));
        let task =
            NewTask { id: &id, owner: owner.as_deref(), record: json.as_str(), ttl, limits: &self.limits };
        match in_time(self.store.create(task)).await.map_err(|error| error.reply(&id))? {
            TaskWrite::Stored => Ok((id, record)),
            TaskWrite::Full | TaskWrite::Conflict => Err(RpcError::internal(
                "no task was started: the server is at its limit `tasks`, `tasks_per_caller` or `held_bytes`; \
                 try again when earlier tasks have expired",
            )),
        }
    }

    /// The task `id`, if the caller of `request` may see it.
    pub(super) async fn get(&self, request: &Request, id: &str) -> Result<TaskRecord, TaskError> {
        self.update(request, id, |_| {}).await
    }

    /// Applies `change` to the task `id`, if the caller of `request` may see it and it has not ended.
    pub(super) async fn update(
        &self,
        request: &Request,
        id: &str,
        mut change: impl FnMut(&mut TaskRecord),
    ) -> Result<TaskRecord, TaskError> {
        self.update_as_worker(request, id, |record| {
            if record.is_abandoned() {
                return record.fail(RpcError::internal(
                    "the server that ran this task has stopped; if it is safe to repeat, call the tool again",
                ));
            }
            change(record);
        })
        .await
    }

    /// As [`update`](Self::update), for the task's worker, which knows that it has not stopped.
    ///
    /// If another write comes between the read and this one, `change` is applied again to the new record.
    pub(super) async fn update_as_worker(
        &self,
        request: &Request,
        id: &str,
        mut change: impl FnMut(&mut TaskRecord),
    ) -> Result<TaskRecord, TaskError> {
        // A store never sees a key that a client made up, unless it looks like one of ours.
        if !is_task_id(id) {
            return Err(TaskError::Unknown);
        }
        let access = access_of(request);
        for _ in 0..MAX_ATTEMPTS {
            let old = in_time(self.store.get(id)).await?.ok_or(TaskError::Unknown)?;
            let mut record: TaskRecord = serde_json::from_str(&old)
                .map_err(|error| log_failure(format_args!("a record cannot be read: {error}")))?;
            if record.access != access || record.has_expired() {
                return Err(TaskError::Unknown);
            }
            if !record.status.is_terminal() {
                change(&mut record);
            }
            if !record.is_changed {
                return Ok(record);
            }
            let new = RawJson::of(&record);
            if new.as_str().len() > self.limits.task_bytes {
                return Err(TaskError::Full);
            }
            match in_time(self.store.replace(id, &old, new.as_str())).await? {
                TaskWrite::Stored => {
                    self.watchers.wake(id);
                    return Ok(record);
                }
                TaskWrite::Full => return Err(TaskError::Full),
                TaskWrite::Conflict => {}
            }
        }
        Err(log_failure(format_args!("a record was in conflict {MAX_ATTEMPTS} times in a row")))
    }

    /// The ids of the tasks that the caller of `request` owns.
    pub(super) async fn list(&self, request: &Request) -> Result<Vec<String>, TaskError> {
        let Some(owner) = owner_of(request) else { return Ok(Vec::new()) };
        in_time(self.store.list(&owner)).await
    }

    pub(super) fn watch(&self, ids: impl IntoIterator<Item = String>) -> Watch<'_> {
        // A worker writes its heartbeat when it polls, so it must poll well within the timeout.
        let poll_interval = self.limits.poll_interval.min(self.limits.heartbeat_timeout / 6);
        self.watchers.watch(BTreeSet::from_iter(ids), self.is_shared.then_some(poll_interval))
    }
}

impl TaskError {
    /// The reply to a request about the task `id`.
    pub(super) fn reply(self, id: &str) -> RpcError {
        match self {
            TaskError::Unknown => RpcError::invalid_params(format_args!(
                "there is no task `{}`; it may have expired",
                Escaped::new(id)
            )),
            TaskError::Full => RpcError::invalid_params(
                "this does not fit into the task: the server is at its limit `task_bytes` or `held_bytes`",
            ),
            TaskError::Store => RpcError::internal("the server's task store failed; try again later"),
        }
    }
}

pub(super) fn is_task_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// 128 bits from the system's secure source of randomness.
fn random_id() -> Option<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok().map(|()| format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// The owner of the tasks that `request` starts or lists. An anonymous stateless client has none.
fn owner_of(request: &Request) -> Option<String> {
    match (&request.transport.caller, TaskSystemKind::of(request.client.revision)) {
        (Some(caller), _) => Some(fingerprint(&[&request.config.settings.info.name, caller])),
        (None, TaskSystemKind::Core) => request.client.task_owner.get_or_init(random_id).clone(),
        (None, TaskSystemKind::Extension) => None,
    }
}

/// A hash of what a request must share with the call that started a task: the server, the caller, and
/// the revision, for which the task's result is shaped.
fn access_of(request: &Request) -> String {
    let caller = RawJson::of(&request.transport.caller);
    fingerprint(&[&request.config.settings.info.name, caller.as_str(), request.client.revision.as_str()])
}

async fn in_time<T>(operation: StoreFuture<'_, T>) -> Result<T, TaskError> {
    match tokio::time::timeout(STORE_TIMEOUT, operation).await {
        Ok(outcome) => outcome.map_err(log_failure),
        Err(_) => Err(log_failure(format_args!("it did not answer within {STORE_TIMEOUT:?}"))),
    }
}

fn log_failure(cause: impl std::fmt::Display) -> TaskError {
    tracing::warn!("the task store failed: {}", Escaped::long(&cause.to_string()));
    TaskError::Store
}
