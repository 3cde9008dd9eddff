//! The default store, in the server's own memory.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::time::Instant;

use super::limits::MIN_RECORD_BYTES;
use super::{NewTask, TaskStore, TaskStoreError, TaskWrite};
use crate::sync::lock;

/// An estimate of what a task takes in the tables, apart from its record.
const INDEX_BYTES: usize = 384;

pub(super) struct MemoryStore {
    table: Mutex<Table>,
    max_bytes: usize,
}

#[derive(Default)]
struct Table {
    tasks: HashMap<Arc<str>, Entry>,
    owners: HashMap<Arc<str>, Owned>,
    by_expiry: BTreeSet<(Instant, Arc<str>)>,
    bytes: usize,
}

struct Entry {
    owner: Option<Arc<str>>,
    /// Shared, so that a reader copies it outside the lock.
    record: Arc<str>,
}

/// The tasks of one owner.
#[derive(Default)]
struct Owned {
    ids: HashSet<Arc<str>>,
    bytes: usize,
}

impl MemoryStore {
    pub(super) fn new(max_bytes: usize) -> Self {
        MemoryStore { table: Mutex::default(), max_bytes }
    }

    /// Locks the table, and removes the tasks that have expired.
    fn table(&self) -> MutexGuard<'_, Table> {
        let (mut table, now) = (lock(&self.table), Instant::now());
        while table.by_expiry.first().is_some_and(|(expiry, _)| *expiry <= now)
            && let Some((_, id)) = table.by_expiry.pop_first()
        {
            table.remove(&id);
        }
        table
    }

    /// Whether `owner` may hold `more` bytes. One owner gets a quarter of the store, to leave room for others.
    fn has_room(&self, table: &Table, owner: Option<&str>, more: usize) -> bool {
        let owned = |owner| table.owners.get(owner).map_or(0, |owned| owned.bytes);
        table.bytes + more <= self.max_bytes
            && owner.is_none_or(|owner| owned(owner) + more <= self.max_bytes / 4)
    }
}

impl TaskStore for MemoryStore {
    async fn create(&self, task: NewTask<'_>) -> Result<TaskWrite, TaskStoreError> {
        let mut table = self.table();
        let owned = |owner| table.owners.get(owner).map_or(0, |owned| owned.ids.len());
        if table.tasks.len() >= task.limits.tasks
            || task.owner.is_some_and(|owner| owned(owner) >= task.limits.tasks_per_caller)
            || !self.has_room(&table, task.owner, charged_bytes(task.record))
        {
            return Ok(TaskWrite::Full);
        }
        let id = Arc::<str>::from(task.id);
        table.by_expiry.insert((Instant::now() + task.ttl, Arc::clone(&id)));
        table.insert(id, Entry { owner: task.owner.map(Arc::from), record: task.record.into() });
        Ok(TaskWrite::Stored)
    }

    async fn get(&self, id: &str) -> Result<Option<String>, TaskStoreError> {
        let record = self.table().tasks.get(id).map(|entry| Arc::clone(&entry.record));
        Ok(record.as_deref().map(str::to_owned))
    }

    async fn replace(&self, id: &str, old: &str, new: &str) -> Result<TaskWrite, TaskStoreError> {
        let (record, mut table) = (Arc::from(new), self.table());
        let Some(entry) = table.tasks.get(id).filter(|entry| *entry.record == *old) else {
            return Ok(TaskWrite::Conflict);
        };
        let growth = charged_bytes(new).saturating_sub(charged_bytes(old));
        if !self.has_room(&table, entry.owner.as_deref(), growth) {
            return Ok(TaskWrite::Full);
        }
        if let Some((id, entry)) = table.remove(id) {
            table.insert(id, Entry { record, ..entry });
        }
        Ok(TaskWrite::Stored)
    }

    async fn list(&self, owner: &str) -> Result<Vec<String>, TaskStoreError> {
        let table = self.table();
        Ok(table.owners.get(owner).into_iter().flat_map(|owned| &owned.ids).map(Arc::to_string).collect())
    }
}

impl Table {
    fn insert(&mut self, id: Arc<str>, entry: Entry) {
        let bytes = charged_bytes(&entry.record);
        self.bytes += bytes;
        if let Some(owner) = &entry.owner {
            let owned = self.owners.entry(Arc::clone(owner)).or_default();
            owned.ids.insert(Arc::clone(&id));
            owned.bytes += bytes;
        }
        self.tasks.insert(id, entry);
    }

    fn remove(&mut self, id: &str) -> Option<(Arc<str>, Entry)> {
        let (id, entry) = self.tasks.remove_entry(id)?;
        let bytes = charged_bytes(&entry.record);
        self.bytes -= bytes;
        if let Some(owner) = &entry.owner
            && let Some(owned) = self.owners.get_mut(owner)
        {
            owned.ids.remove(&id);
            owned.bytes -= bytes;
            if owned.ids.is_empty() {
                self.owners.remove(owner);
            }
        }
        Some((id, entry))
    }
}

/// A small record is charged as a larger one, which reserves the room to mark its task as failed.
fn charged_bytes(record: &str) -> usize {
    INDEX_BYTES + record.len().max(MIN_RECORD_BYTES)
}
