//! Where tasks are kept.

use std::pin::Pin;
use std::time::Duration;

use super::TaskLimits;

/// Keeps the records of tasks. Replicas that share a store can answer for each other's tasks.
///
/// A record is a text that the store need not understand: the library checks who may see it, and
/// decides each change. Ids and owners have only ASCII letters, digits, `-` and `_`. An operation
/// counts as failed after 10 s. `examples/redis_tasks` has a store in Redis.
pub trait TaskStore: Send + Sync + 'static {
    /// Adds a task, unless that would pass [`tasks`](TaskLimits::tasks) or, if it has an owner,
    /// [`tasks_per_caller`](TaskLimits::tasks_per_caller). Once this returns, every replica must be
    /// able to read the task.
    fn create(&self, task: NewTask<'_>) -> impl Future<Output = Result<TaskWrite, TaskStoreError>> + Send;

    /// The record of the task `id`, unless there is none or it has expired.
    fn get(&self, id: &str) -> impl Future<Output = Result<Option<String>, TaskStoreError>> + Send;

    /// Sets the record of the task `id` to `new` if it is still `old`, as one atomic step
    /// (compare-and-swap). The task's expiry does not change.
    fn replace(
        &self,
        id: &str,
        old: &str,
        new: &str,
    ) -> impl Future<Output = Result<TaskWrite, TaskStoreError>> + Send;

    /// The ids of the tasks of `owner`, in any order. Some may have expired.
    fn list(&self, owner: &str) -> impl Future<Output = Result<Vec<String>, TaskStoreError>> + Send;
}

/// A task for [`TaskStore::create`] to add.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct NewTask<'a> {
    /// A random id, which no other task has.
    pub id: &'a str,
    /// Whose list it is in, and whose limit it counts against. A task of an anonymous client of
    /// 2026-07-28 has no owner.
    pub owner: Option<&'a str>,
    /// Its first record.
    pub record: &'a str,
    /// How long from now the store must keep it. After that the store must drop it.
    pub ttl: Duration,
    /// The server's limits.
    pub limits: &'a TaskLimits,
}

/// What became of a write to a [`TaskStore`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskWrite {
    /// It was stored.
    Stored,
    /// The record is no longer `old`, or is gone. The library reads it again.
    Conflict,
    /// The store has no room for it.
    Full,
}

/// Why a [`TaskStore`] could not be reached. It is logged, and never sent to a client.
pub type TaskStoreError = Box<dyn std::error::Error + Send + Sync>;

pub(super) type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, TaskStoreError>> + Send + 'a>>;

/// [`TaskStore`] with boxed futures, so that it can be a trait object.
pub(super) trait DynStore: Send + Sync {
    fn create<'a>(&'a self, task: NewTask<'a>) -> StoreFuture<'a, TaskWrite>;
    fn get<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<String>>;
    fn replace<'a>(&'a self, id: &'a str, old: &'a str, new: &'a str) -> StoreFuture<'a, TaskWrite>;
    fn list<'a>(&'a self, owner: &'a str) -> StoreFuture<'a, Vec<String>>;
}

impl<S: TaskStore> DynStore for S {
    fn create<'a>(&'a self, task: NewTask<'a>) -> StoreFuture<'a, TaskWrite> {
        Box::pin(TaskStore::create(self, task))
    }

    fn get<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<String>> {
        Box::pin(TaskStore::get(self, id))
    }

    fn replace<'a>(&'a self, id: &'a str, old: &'a str, new: &'a str) -> StoreFuture<'a, TaskWrite> {
        Box::pin(TaskStore::replace(self, id, old, new))
    }

    fn list<'a>(&'a self, owner: &'a str) -> StoreFuture<'a, Vec<String>> {
        Box::pin(TaskStore::list(self, owner))
    }
}
