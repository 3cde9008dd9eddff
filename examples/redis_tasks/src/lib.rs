//! A [`TaskStore`] in Redis 6 or later.
//!
//! A task's record is a string that Redis expires. Sorted sets of ids, scored by when each expires,
//! count all the tasks and list those of each owner. Each write is a Lua script, which makes it atomic.

use mcp_typestate::server::{NewTask, TaskStore, TaskStoreError, TaskWrite};
use redis::aio::ConnectionManager;
use redis::{AsyncCommands, RedisResult, Script};

/// The braces keep all keys in one slot of a Redis Cluster, as a script that uses several requires.
const PREFIX: &str = "{mcp-tasks}";

/// `KEYS` are the task and then each set. `ARGV` are the id, the record, the TTL and then each set's limit.
const CREATE: &str = "
    local time, ttl = redis.call('TIME'), tonumber(ARGV[3])
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    for set = 2, #KEYS do
        redis.call('ZREMRANGEBYSCORE', KEYS[set], '-inf', now)
        if redis.call('ZCARD', KEYS[set]) >= tonumber(ARGV[set + 2]) then return 0 end
    end
    redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
    for set = 2, #KEYS do
        redis.call('ZADD', KEYS[set], now + ttl, ARGV[1])
        if redis.call('PTTL', KEYS[set]) < ttl then redis.call('PEXPIRE', KEYS[set], ARGV[3]) end
    end
    return 1";

/// `ARGV` are the old record and the new one.
const REPLACE: &str = "
    if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
    redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL')
    return 1";

/// Keeps tasks in one Redis database.
pub struct RedisStore {
    /// Its clones share one connection, which it opens again if it breaks.
    connection: ConnectionManager,
    create: Script,
    replace: Script,
}

impl RedisStore {
    /// Connects to a URL such as `redis://127.0.0.1/`.
    pub async fn connect(url: &str) -> RedisResult<Self> {
        let connection = redis::Client::open(url)?.get_connection_manager().await?;
        Ok(RedisStore { connection, create: Script::new(CREATE), replace: Script::new(REPLACE) })
    }
}

impl TaskStore for RedisStore {
    async fn create(&self, task: NewTask<'_>) -> Result<TaskWrite, TaskStoreError> {
        let mut script = self.create.key(task_key(task.id));
        script.arg(task.id).arg(task.record).arg(u64::try_from(task.ttl.as_millis())?);
        script.key(format!("{PREFIX}:all")).arg(task.limits.tasks);
        if let Some(owner) = task.owner {
            script.key(owner_key(owner)).arg(task.limits.tasks_per_caller);
        }
        let is_stored: bool = script.invoke_async(&mut self.connection.clone()).await?;
        Ok(if is_stored { TaskWrite::Stored } else { TaskWrite::Full })
    }

    async fn get(&self, id: &str) -> Result<Option<String>, TaskStoreError> {
        Ok(self.connection.clone().get(task_key(id)).await?)
    }

    async fn replace(&self, id: &str, old: &str, new: &str) -> Result<TaskWrite, TaskStoreError> {
        let mut script = self.replace.key(task_key(id));
        let is_stored: bool = script.arg(old).arg(new).invoke_async(&mut self.connection.clone()).await?;
        Ok(if is_stored { TaskWrite::Stored } else { TaskWrite::Conflict })
    }

    async fn list(&self, owner: &str) -> Result<Vec<String>, TaskStoreError> {
        Ok(self.connection.clone().zrange(owner_key(owner), 0, -1).await?)
    }
}

fn task_key(id: &str) -> String {
    format!("{PREFIX}:task:{id}")
}

fn owner_key(owner: &str) -> String {
    format!("{PREFIX}:owner:{owner}")
}
