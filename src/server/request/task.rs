//! The handler's side of a call that runs as a task. The other side is the worker in `server::tasks`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use serde_json::json;
use tokio::sync::{mpsc, oneshot, watch};

use crate::protocol::{RawJson, RpcError};
use crate::server::input::{InputError, Inputs, Question};
use crate::sync::lock;

const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// Connects a request to the worker of its task.
pub(crate) struct TaskLink {
    /// Whether the handler starts the task itself.
    pub is_deferred: bool,
    /// Set from when the handler asks for the task, unless that is refused.
    is_wanted: AtomicBool,
    /// Set once the task exists.
    id: OnceLock<String>,
    /// Each sender waits for its reply, so this holds little.
    events: mpsc::UnboundedSender<TaskEvent>,
    message: watch::Sender<Option<String>>,
}

/// The worker's end of a [`TaskLink`]. It is dropped when the task ends.
pub(crate) struct TaskEvents {
    pub events: mpsc::UnboundedReceiver<TaskEvent>,
    /// The newest status message.
    pub message: watch::Receiver<Option<String>>,
}

/// What a handler wants of its worker.
pub(crate) enum TaskEvent {
    /// Create the task, unless it exists.
    Start(oneshot::Sender<Result<(), RpcError>>),
    /// Put these questions, and reply with their outcomes in the same order.
    Ask(Vec<Question>, oneshot::Sender<Vec<Result<RawJson, InputError>>>),
}

impl TaskLink {
    pub(crate) fn new(is_deferred: bool) -> (Self, TaskEvents) {
        let (events, event_receiver) = mpsc::unbounded_channel();
        let (message, message_receiver) = watch::channel(None);
        let link =
            TaskLink { is_deferred, is_wanted: AtomicBool::new(false), id: OnceLock::new(), events, message };
        (link, TaskEvents { events: event_receiver, message: message_receiver })
    }

    /// Creates the task, unless it exists. That answers the call.
    pub(crate) async fn start(&self) -> Result<(), RpcError> {
        if self.id().is_some() {
            return Ok(());
        }
        self.is_wanted.store(true, Ordering::Relaxed);
        let (reply, replied) = oneshot::channel();
        _ = self.events.send(TaskEvent::Start(reply));
        let started = replied.await.unwrap_or_else(|_| Err(RpcError::internal("the call has ended")));
        started.inspect_err(|_| self.is_wanted.store(false, Ordering::Relaxed))
    }

    /// Whether the task exists or is being created. From then on, questions go into the task.
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_wanted.load(Ordering::Relaxed) || self.id().is_some()
    }

    /// The task's id, once it exists.
    pub(crate) fn id(&self) -> Option<&str> {
        self.id.get().map(String::as_str)
    }

    pub(crate) fn set_id(&self, id: &str) {
        self.id.get_or_init(|| id.to_owned());
    }

    pub(super) fn has_ended(&self) -> bool {
        self.events.is_closed()
    }

    pub(super) fn set_message(&self, message: String) {
        self.message.send_replace(Some(message));
    }

    /// Puts the open questions into the task, and stores their outcomes.
    pub(crate) async fn ask(&self, inputs: &Mutex<Inputs>) -> Result<(), RpcError> {
        // The handler may have stopped waiting for `start` before the task existed.
        self.start().await?;
        let (ids, questions): (Vec<_>, Vec<_>) = lock(inputs).take_questions().unzip();
        let (reply, replied) = oneshot::channel();
        _ = self.events.send(TaskEvent::Ask(questions, reply));
        let mut outcomes = replied.await.unwrap_or_default().into_iter();
        for id in ids {
            lock(inputs).store_outcome(id, outcomes.next().unwrap_or(Err(InputError::Closed)));
        }
        Ok(())
    }
}

/// Names the task `id` in the `_meta` of the object `json`, as 2025-11-25 requires of a task's messages.
pub(crate) fn with_related_task(json: &str, id: &str) -> Result<String, RpcError> {
    type Members = BTreeMap<String, RawJson>;
    let mut members: Members = serde_json::from_str(json).map_err(RpcError::internal)?;
    let mut meta: Members = members.get("_meta").and_then(|meta| meta.parse().ok()).unwrap_or_default();
    meta.insert(RELATED_TASK.to_owned(), json!({"taskId": id}).into());
    members.insert("_meta".to_owned(), RawJson::of(&meta));
    serde_json::to_string(&members).map_err(RpcError::internal)
}
