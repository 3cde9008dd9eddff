//! The bounds on a server's tasks.

use std::time::Duration;

/// A record of this size always fits, so that a task can always be marked as failed or cancelled.
pub(super) const MIN_RECORD_BYTES: usize = 1 << 10;

/// A task is kept for at least this long, whatever its client or the limits say.
pub(super) const MIN_TTL: Duration = Duration::from_secs(1);

/// Longer durations are cut to this, so that adding one to a time cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Bounds on the tasks that a server hosts, for [`ServerBuilder::task_limits`](crate::server::ServerBuilder::task_limits).
///
/// ```
/// let mut limits = mcp_typestate::server::TaskLimits::default();
/// limits.ttl = std::time::Duration::from_secs(24 * 3600);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskLimits {
    /// Tasks in the store, whether they are running or have ended: 100,000.
    pub tasks: usize,
    /// Those of one caller, or of one anonymous session of 2025-11-25: 10,000.
    pub tasks_per_caller: usize,
    /// The parameters of one task's call, and its record with its questions, answers or result: 16 MiB.
    pub task_bytes: usize,
    /// The parameters and answers that this replica's running tasks hold: 256 MiB. The default store
    /// may hold as much again, of which one caller may use a quarter.
    pub held_bytes: usize,
    /// How long a task is kept from its start: 1 hour. A handler that is still running then is cancelled.
    pub ttl: Duration,
    /// How long clients are told to wait between polls, and how often a replica looks in a store of
    /// your own for what other replicas wrote: 500 ms.
    pub poll_interval: Duration,
    /// In a store of your own, a task fails if the replica that runs it has not written for this long: 30 s.
    pub heartbeat_timeout: Duration,
}

impl TaskLimits {
    /// These limits, with each one in the range in which tasks can work.
    pub(super) fn clamped(self) -> Self {
        TaskLimits {
            task_bytes: self.task_bytes.max(MIN_RECORD_BYTES),
            ttl: self.ttl.clamp(MIN_TTL, MAX_DURATION),
            poll_interval: self.poll_interval.clamp(Duration::from_millis(1), MAX_DURATION),
            heartbeat_timeout: self.heartbeat_timeout.clamp(Duration::from_millis(10), MAX_DURATION),
            ..self
        }
    }
}

impl Default for TaskLimits {
    fn default() -> Self {
        TaskLimits {
            tasks: 100_000,
            tasks_per_caller: 10_000,
            task_bytes: 16 << 20,
            held_bytes: 256 << 20,
            ttl: Duration::from_secs(3600),
            poll_interval: Duration::from_millis(500),
            heartbeat_timeout: Duration::from_secs(30),
        }
    }
}
