//! Tool calls that run as tasks, in the core system of 2025-11-25 and in the extension that follows it.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::listing::ListTasksResult;
use super::operation::{Operation, Subject};
use super::requests::Named;
use super::session::Handle;
use super::sinks::Topic;
use super::subscription::{Feed, parse};
use super::{Call, Client, Subscription};
use crate::capability::{Invariant, Sealed};
use crate::caps::bounds::{BuiltIn, CancelsTasks, HasTaskSystem, HasTasksList, HasTools};
use crate::caps::{TasksCancel, TasksExtension, TasksRequestsToolsCall};
use crate::connection::Members;
use crate::protocol::method::Method;
use crate::protocol::{CallToolResult, ResultType, RpcError, TaskState, TaskStatus, from_peer};
use crate::{Capability, Error, Role};

const DEFAULT_POLL: Duration = Duration::from_millis(500);
const FASTEST_POLL: Duration = Duration::from_millis(20);

/// The marker of a way to run a tool as a task: [`TasksRequestsToolsCall`] in 2025-11-25, and
/// [`TasksExtension`] from 2026-07-28.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task system",
    label = "use `TasksRequestsToolsCall` (2025-11-25) or `TasksExtension` (from 2026-07-28)"
)]
pub trait TaskSystem: Capability + BuiltIn {
    /// What cancelling needs in this system.
    type Cancel: Capability;
}

#[diagnostic::do_not_recommend]
impl Sealed for TasksRequestsToolsCall {}

#[diagnostic::do_not_recommend]
impl TaskSystem for TasksRequestsToolsCall {
    type Cancel = TasksCancel;
}

#[diagnostic::do_not_recommend]
impl Sealed for TasksExtension {}

#[diagnostic::do_not_recommend]
impl TaskSystem for TasksExtension {
    type Cancel = TasksExtension;
}

/// A tool call that goes on at the server, in task system `M`, on a session that has `S`.
///
/// Dropping it does not cancel the task: [`Client::task`] takes it up again by its id.
pub struct Task<M, S> {
    handle: Arc<Handle>,
    stage: Stage,
    proof: Invariant<(M, S)>,
}

#[derive(Clone)]
enum Stage {
    Running(String),
    /// With the extension, the server may just answer.
    Answered(Box<CallToolResult>),
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// Calls a tool as a task, in the task system `M`.
    ///
    /// Progress is reported only until the task exists. After that, see [`Task::updates`].
    ///
    /// ```
    /// # use mcp_typestate::caps::{TasksExtension, Tools};
    /// # async fn run(client: mcp_typestate::Client<(Tools, TasksExtension)>) -> Result<(), mcp_typestate::Error> {
    /// let task = client.tools_call_as_task::<TasksExtension>("research", serde_json::json!({"topic": "tides"})).await?;
    /// let report = task.result().timeout(std::time::Duration::from_secs(3600)).await?;
    /// # Ok(()) }
    /// ```
    pub fn tools_call_as_task<M: TaskSystem>(&self, name: impl AsRef<str>, arguments: impl Serialize) -> Call<Task<M, S>> where S: HasTaskSystem<M> + HasTools {
        let (named, handle) = (Named::new(name.as_ref(), &arguments), Arc::clone(&self.handle));
        Call::new(&self.handle, Method::ToolsCall.name(), |mut operation| async move {
            let stage = operation.start_task(M::NAME, named?.parts()).await?;
            Ok(Task { handle, stage, proof: PhantomData })
        })
    }

    /// A task that was started earlier, by its [`id`](Task::id). Nothing is sent.
    pub fn task<M: TaskSystem>(&self, id: impl Into<String>) -> Task<M, S> where S: HasTaskSystem<M> {
        Task { handle: Arc::clone(&self.handle), stage: Stage::Running(id.into()), proof: PhantomData }
    }

    /// The server's tasks, from every page. Only 2025-11-25 has this.
    pub fn tasks_list(&self) -> Call<Vec<TaskState>> where S: HasTasksList {
        Call::new(&self.handle, Method::TasksList.name(), |mut operation| async move {
            Ok(operation.listing::<ListTasksResult>().await?.items)
        })
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<M: TaskSystem, S> Task<M, S> {
    /// The task's id, unless the server answered at once and made no task.
    pub fn id(&self) -> Option<&str> {
        match &self.stage {
            Stage::Running(id) => Some(id),
            Stage::Answered(_) => None,
        }
    }

    /// Where the task stands now.
    pub fn state(&self) -> Call<TaskState> {
        self.stage.state(&self.handle)
    }

    /// Waits for the tool's result, answering the server's questions on the way.
    ///
    /// The client's default timeout applies unless you set one. The task outlives a timeout, and
    /// this can be called again.
    pub fn result(&self) -> Call<CallToolResult> {
        self.stage.result(&self.handle)
    }

    /// Follows the states that the server reports. It need not report any, so do not wait on this alone.
    pub fn updates(&self) -> Call<Subscription<TaskState>> {
        self.stage.updates(&self.handle)
    }

    /// Asks the server to stop the task.
    pub fn cancel(&self) -> Call<()> where S: CancelsTasks<M::Cancel> {
        self.stage.cancel(&self.handle)
    }
}

impl<M, S> fmt::Debug for Task<M, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = if let Stage::Running(id) = &self.stage { Some(id) } else { None };
        f.debug_struct("Task").field("id", &id).finish_non_exhaustive()
    }
}

impl Stage {
    fn call<T, F>(
        &self,
        handle: &Arc<Handle>,
        method: Method,
        work: impl FnOnce(Operation, Stage) -> F + Send + 'static,
    ) -> Call<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let stage = self.clone();
        Call::new(handle, method.name(), |mut operation| {
            operation.for_task = true;
            work(operation, stage)
        })
    }

    fn state(&self, handle: &Arc<Handle>) -> Call<TaskState> {
        self.call(handle, Method::TasksGet, |mut operation, stage| async move {
            match stage {
                Stage::Running(id) => {
                    operation.call(Subject::Method(Method::TasksGet), &task_params(&id)).await
                }
                Stage::Answered(_) => Ok(TaskState::new("", TaskStatus::Completed)),
            }
        })
    }

    fn result(&self, handle: &Arc<Handle>) -> Call<CallToolResult> {
        self.call(handle, Method::TasksResult, |mut operation, stage| async move {
            match stage {
                Stage::Running(id) if operation.session.state().revision.has_handshake() => {
                    operation.await_task(&id).await
                }
                Stage::Running(id) => operation.poll_task(&id).await,
                Stage::Answered(result) => Ok(*result),
            }
        })
    }

    fn updates(&self, handle: &Arc<Handle>) -> Call<Subscription<TaskState>> {
        self.call(handle, Method::Listen, |operation, stage| async move {
            let Stage::Running(id) = stage else {
                return Ok(Subscription::new(Feed::ended(operation), parse));
            };
            let method = if operation.session.state().revision.has_handshake() {
                Method::TaskStatus
            } else {
                Method::TaskUpdated
            };
            Ok(Subscription::new(Feed::open(operation, method, Topic::Task(id)).await?, parse))
        })
    }

    fn cancel(&self, handle: &Arc<Handle>) -> Call<()> {
        self.call(handle, Method::TasksCancel, |mut operation, stage| async move {
            match stage {
                Stage::Running(id) => operation
                    .exchange(Subject::Method(Method::TasksCancel), &[&task_params(&id)])
                    .await
                    .map(drop),
                Stage::Answered(_) => Ok(()),
            }
        })
    }
}

impl Operation {
    async fn start_task(&mut self, system: &str, (name, params): (&str, &str)) -> Result<Stage, Error> {
        #[derive(Deserialize)]
        struct Created {
            task: Option<TaskState>,
        }
        self.for_task = true;
        self.with_gate(|gate| gate.capability(Role::Server, system))?;
        let is_core = self.session.state().revision.has_handshake();
        let params = Members::text(params.len() + 16, |members| {
            members.merge(params).merge(if is_core { r#"{"task":{}}"# } else { "" });
        });
        let (kind, reply) = self.call_for_text(Subject::Tool(name, None), &params).await?;
        let task = match kind {
            ResultType::Task => from_peer(&reply).map(Some),
            _ if is_core => from_peer(&reply).map(|Created { task }| task),
            _ => Ok(None),
        };
        match task.map_err(Error::invalid_reply)? {
            Some(TaskState { task_id, .. }) => Ok(Stage::Running(task_id)),
            None => from_peer(&reply).map(Stage::Answered).map_err(Error::invalid_reply),
        }
    }

    /// In the core system, `tasks/result` waits. No error code is specified for a cancelled task, so
    /// only its state tells that from a failure.
    async fn await_task(&mut self, id: &str) -> Result<CallToolResult, Error> {
        let params = task_params(id);
        let outcome = self.call(Subject::Method(Method::TasksResult), &params).await;
        if matches!(outcome, Err(Error::Rpc(_)))
            && let Ok(TaskState { status: TaskStatus::Cancelled, .. }) =
                self.call(Subject::Method(Method::TasksGet), &params).await
        {
            return Err(Error::TaskCancelled);
        }
        outcome
    }

    /// With the extension, the outcome and the questions are all found by `tasks/get`.
    async fn poll_task(&mut self, id: &str) -> Result<CallToolResult, Error> {
        let (params, most_rounds) = (task_params(id), self.session.peer.limits.round_trips);
        let (mut answered, mut rounds) = (HashSet::new(), 0);
        loop {
            let task: TaskState = self.call(Subject::Method(Method::TasksGet), &params).await?;
            match (task.status, task.result) {
                (TaskStatus::Completed, Some(result)) => {
                    return from_peer(result.as_str()).map_err(Error::invalid_reply);
                }
                (TaskStatus::Completed, None) => {
                    return Err(Error::invalid_reply("the task is completed, but has no `result`"));
                }
                (TaskStatus::Failed, _) => {
                    return Err(task
                        .error
                        .unwrap_or_else(|| RpcError::internal(task.status_message.unwrap_or_default()))
                        .into());
                }
                (TaskStatus::Cancelled, _) => return Err(Error::TaskCancelled),
                (TaskStatus::Working | TaskStatus::InputRequired, _) => {}
            }
            // A question stays in the task's state for a while after it has been answered.
            let mut questions = task.input_requests.unwrap_or_default();
            questions.retain(|key, _| answered.insert(key.clone()));
            if !questions.is_empty() {
                rounds += 1;
                if rounds > most_rounds {
                    return Err(Error::LimitExceeded { limit: "round_trips", most: most_rounds });
                }
                let responses = self.answer_all(questions).await?;
                let responses = Members::text(256, |params| _ = params.value("inputResponses", &responses));
                self.exchange(Subject::Method(Method::TasksUpdate), &[&params, &responses]).await?;
            }
            let asked = task.poll_interval_ms.and_then(|ms| ms.try_into().ok()).map(Duration::from_millis);
            tokio::select! {
                () = tokio::time::sleep(asked.unwrap_or(DEFAULT_POLL).max(FASTEST_POLL)) => {}
                () = self.session.peer.closed() => {}
            }
        }
    }
}

fn task_params(id: &str) -> String {
    Members::text(id.len() + 16, |params| _ = params.value("taskId", id))
}
