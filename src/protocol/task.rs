//! The state of a task, in either task system.

use std::collections::BTreeMap;

use super::{InputRequest, RawJson, ResultType, RpcError};

wire_enum! {
    /// Where a task stands.
    pub enum TaskStatus {
        /// It is running.
        Working = "working",
        /// It waits for the client.
        InputRequired = "input_required",
        /// It is done.
        Completed = "completed",
        /// It ended in an error.
        Failed = "failed",
        /// It was cancelled.
        Cancelled = "cancelled",
    }
}

impl TaskStatus {
    /// Whether the task has ended.
    pub fn is_terminal(self) -> bool {
        !matches!(self, TaskStatus::Working | TaskStatus::InputRequired)
    }
}

wire_object! {
    /// A task, as `tasks/get` describes it.
    pub struct TaskState {
        /// Its id.
        task_id: String,
        /// Where it stands.
        status: TaskStatus,
    } optional {
        /// What it is doing, for people.
        status_message: String,
        /// When it began, in ISO 8601.
        created_at: String,
        /// When it last changed, in ISO 8601.
        last_updated_at: String,
        /// For how many milliseconds from its start the server keeps it. `ttl` in 2025-11-25.
        #[serde(alias = "ttl")]
        #[serde(default, deserialize_with = "super::lenient::milliseconds")]
        ttl_ms: i64,
        /// How many milliseconds to wait between polls. `pollInterval` in 2025-11-25.
        #[serde(alias = "pollInterval")]
        #[serde(default, deserialize_with = "super::lenient::milliseconds")]
        poll_interval_ms: i64,
        /// What it waits for. Only with the tasks extension.
        input_requests: BTreeMap<String, InputRequest>,
        /// What it answered. Only with the tasks extension.
        result: RawJson,
        /// Why it failed. Only with the tasks extension.
        error: RpcError,
        /// The kind of result.
        result_type: ResultType,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}
