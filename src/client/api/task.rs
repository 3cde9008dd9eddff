//! Tool calls that run as tasks, in the core system of 2025-11-25 and in the extension that follows it.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::ToolCall;
use super::call::{Call, Operation};
#[cfg(feature = "validation")]
use super::output_schemas::OutputSchemas;
use crate::Capability;
use crate::capability::marker::PinnedTool;
use crate::capability::{Invariant, Sealed};
use crate::caps::bounds::{BuiltIn, CancelsTasks};
use crate::caps::{TasksCancel, TasksExtension, TasksRequestsToolsCall};
use crate::client::catalog::ListTasksResult;
use crate::client::handle::Handle;
use crate::client::request::single_param;
use crate::client::subscription::{Feed, Subscription, Topic, decode_params};
use crate::error::Error;
use crate::negotiation::{Message, TaskSystemKind};
use crate::protocol::method::Method;
use crate::protocol::{CallToolResult, ResultType, RpcError, TaskState, TaskStatus, from_peer};

const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(500);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(20);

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
/// Dropping it does not cancel the task: [`Client::task`](crate::Client::task) finds it again by its id.
pub struct Task<M, S> {
    handle: Arc<Handle>,
    started: Started,
    /// `None` also for a task that was found by its id, whose tool is unknown.
    #[cfg(feature = "validation")]
    schemas: Option<OutputSchemas>,
    proof: Invariant<(M, S)>,
}

/// How the server answered a call that asked for a task.
#[derive(Clone)]
enum Started {
    Task(RemoteTask),
    /// With the extension, the server may give the result at once and make no task.
    Result(Box<CallToolResult>),
}

/// A task at the server. It stays in the system that it was started in, whatever is negotiated later.
#[derive(Clone)]
struct RemoteTask {
    id: String,
    system: TaskSystemKind,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<M: TaskSystem, S> Task<M, S> {
    /// The task's id, unless the server answered at once and made no task.
    pub fn id(&self) -> Option<&str> {
        match &self.started {
            Started::Task(task) => Some(&task.id),
            Started::Result(_) => None,
        }
    }

    /// Where the task stands now.
    pub fn state(&self) -> Call<TaskState> {
        self.started.clone().state(&self.handle)
    }

    /// Waits for the tool's result, answering the server's questions on the way.
    ///
    /// The client's default timeout applies unless you set one. The task outlives a timeout, and
    /// this can be called again.
    pub fn result(&self) -> Call<CallToolResult> {
        self.result_as(Ok)
    }

    /// Follows the states that the server reports. It need not report any, so do not wait on this alone.
    pub fn updates(&self) -> Call<Subscription<TaskState>> {
        self.started.clone().updates(&self.handle)
    }

    /// Asks the server to stop the task.
    pub fn cancel(&self) -> Call<()> where S: CancelsTasks<M::Cancel> {
        self.started.clone().cancel(&self.handle)
    }

    pub(super) fn with_id(handle: &Arc<Handle>, id: String) -> Self {
        let started = Started::Task(RemoteTask { id, system: kind_of::<M>() });
        Task {
            handle: Arc::clone(handle),
            started,
            #[cfg(feature = "validation")]
            schemas: None,
            proof: PhantomData,
        }
    }
}

impl<M: TaskSystem, S: 'static> Task<M, S> {
    /// Makes the call that starts a task, and gives that to `wrap`. `pin` is the definition of a contract's tool.
    pub(super) fn start<T: 'static>(
        handle: &Arc<Handle>,
        call: Result<ToolCall, Error>,
        pin: Option<&'static PinnedTool>,
        wrap: fn(Self) -> T,
    ) -> Call<T> {
        let (own_handle, system) = (Arc::clone(handle), kind_of::<M>());
        Call::new(handle, Method::ToolsCall.name(), move |mut operation| async move {
            let call = call?;
            let started = Started::new(&mut operation, &call, pin, system).await?;
            Ok(wrap(Task {
                handle: own_handle,
                started,
                #[cfg(feature = "validation")]
                schemas: OutputSchemas::of(&operation.sender, call.message(pin, Some(system))),
                proof: PhantomData,
            }))
        })
    }
}

impl<M, S> Task<M, S> {
    /// Waits for the tool's result, and gives it to `read`.
    pub(super) fn result_as<T: 'static>(&self, read: fn(CallToolResult) -> Result<T, Error>) -> Call<T> {
        let started = self.started.clone();
        #[cfg(feature = "validation")]
        let schemas = self.schemas.clone();
        Call::new(&self.handle, Method::TasksResult.name(), move |mut operation| async move {
            let result = started.result(&mut operation).await?;
            #[cfg(feature = "validation")]
            schemas.map_or(Ok(()), |schemas| schemas.check(&result))?;
            read(result)
        })
    }
}

/// Awaiting a task is the same as awaiting its [`result`](Task::result).
impl<M: TaskSystem, S> IntoFuture for Task<M, S> {
    type Output = Result<CallToolResult, Error>;
    type IntoFuture = Call<CallToolResult>;

    fn into_future(self) -> Self::IntoFuture {
        self.result()
    }
}

impl<M, S> fmt::Debug for Task<M, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = if let Started::Task(task) = &self.started { Some(&task.id) } else { None };
        f.debug_struct("Task").field("id", &id).finish_non_exhaustive()
    }
}

fn kind_of<M: TaskSystem>() -> TaskSystemKind {
    if M::NAME == TasksExtension::NAME { TaskSystemKind::Extension } else { TaskSystemKind::Core }
}

impl Started {
    async fn new(
        operation: &mut Operation,
        call: &ToolCall,
        pin: Option<&'static PinnedTool>,
        system: TaskSystemKind,
    ) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Created {
            task: Option<TaskState>,
        }
        // The extension is asked for in `_meta`, which the sender writes.
        let params = if system == TaskSystemKind::Core { r#"{"task":{}}"# } else { "" };
        let (result_type, result) = operation.call_for_text(&call.message(pin, Some(system)), params).await?;
        let task = match (result_type, system) {
            (ResultType::Task, _) => from_peer(&result).map(Some),
            (_, TaskSystemKind::Core) => from_peer(&result).map(|Created { task }| task),
            _ => Ok(None),
        };
        match task.map_err(Error::invalid_reply)? {
            Some(TaskState { task_id, .. }) => Ok(Started::Task(RemoteTask { id: task_id, system })),
            None => from_peer(&result).map(Started::Result).map_err(Error::invalid_reply),
        }
    }

    fn state(self, handle: &Handle) -> Call<TaskState> {
        Call::new(handle, Method::TasksGet.name(), |mut operation| async move {
            match self {
                Started::Task(task) => operation.call(task.message(Method::TasksGet), "").await,
                Started::Result(_) => Ok(TaskState::new("", TaskStatus::Completed)),
            }
        })
    }

    async fn result(self, operation: &mut Operation) -> Result<CallToolResult, Error> {
        let result = match self {
            Started::Task(task) if task.system == TaskSystemKind::Core => task.wait(operation).await,
            Started::Task(task) => task.poll(operation).await,
            Started::Result(result) => Ok(*result),
        };
        result.map(|result| operation.tool_result(result))
    }

    fn updates(self, handle: &Handle) -> Call<Subscription<TaskState>> {
        Call::new(handle, Method::Listen.name(), |operation| async move {
            let feed = match self {
                Started::Task(RemoteTask { id, system: TaskSystemKind::Core }) => {
                    operation.subscribe(Method::TaskStatus, Topic::Task(id)).await?
                }
                Started::Task(RemoteTask { id, .. }) => {
                    operation.subscribe(Method::TaskUpdated, Topic::Task(id)).await?
                }
                Started::Result(_) => Feed::ended(&operation.catalog.router, operation.sender),
            };
            Ok(Subscription::new(feed, decode_params))
        })
    }

    fn cancel(self, handle: &Handle) -> Call<()> {
        Call::new(handle, Method::TasksCancel.name(), |mut operation| async move {
            match self {
                Started::Task(task) => operation.send(task.message(Method::TasksCancel), "").await,
                Started::Result(_) => Ok(()),
            }
        })
    }
}

impl RemoteTask {
    fn message(&self, method: Method) -> Message<'_> {
        Message::Task { method, id: &self.id, system: self.system }
    }

    /// In the core system, `tasks/result` waits for the task to end. No error code is specified for a
    /// cancelled task, so after an error we fetch its state to find out.
    async fn wait(&self, operation: &mut Operation) -> Result<CallToolResult, Error> {
        let outcome = operation.call(self.message(Method::TasksResult), "").await;
        if matches!(outcome, Err(Error::Rpc(_)))
            && let Ok(TaskState { status: TaskStatus::Cancelled, .. }) =
                operation.call(self.message(Method::TasksGet), "").await
        {
            return Err(Error::TaskCancelled);
        }
        outcome
    }

    /// With the extension, `tasks/get` is polled. It gives both the outcome and the server's questions.
    async fn poll(&self, operation: &mut Operation) -> Result<CallToolResult, Error> {
        let peer = Arc::clone(&operation.sender.session.peer);
        let (mut answered, mut rounds) = (HashSet::new(), 0);
        loop {
            let task: TaskState = operation.call(self.message(Method::TasksGet), "").await?;
            match (task.status, task.result) {
                (TaskStatus::Completed, Some(result)) => {
                    return from_peer(result.as_str()).map_err(Error::invalid_reply);
                }
                (TaskStatus::Completed, None) => {
                    return Err(Error::invalid_reply("the task is completed, but has no `result`"));
                }
                (TaskStatus::Failed, _) => {
                    let message = task.status_message.unwrap_or_default();
                    return Err(task.error.unwrap_or_else(|| RpcError::internal(message)).into());
                }
                (TaskStatus::Cancelled, _) => return Err(Error::TaskCancelled),
                (TaskStatus::Working | TaskStatus::InputRequired, _) => {}
            }
            // A question stays in the task's state for a while after it has been answered.
            let mut questions = task.input_requests.unwrap_or_default();
            questions.retain(|key, _| answered.insert(key.clone()));
            if !questions.is_empty() {
                rounds += 1;
                if rounds > peer.limits.round_trips {
                    return Err(Error::LimitExceeded { limit: "round_trips", most: peer.limits.round_trips });
                }
                let responses = single_param("inputResponses", &operation.answer(questions).await?);
                operation.send(self.message(Method::TasksUpdate), &responses).await?;
            }
            let interval = task.poll_interval_ms.and_then(|ms| ms.try_into().ok()).map(Duration::from_millis);
            tokio::select! {
                () = tokio::time::sleep(interval.unwrap_or(DEFAULT_POLL_INTERVAL).max(MIN_POLL_INTERVAL)) => {}
                () = peer.calls.closed() => {}
            }
        }
    }
}

pub(super) fn list(handle: &Handle) -> Call<Vec<TaskState>> {
    Call::new(handle, Method::TasksList.name(), |mut operation| async move {
        operation.catch_up(Method::TasksList).await?;
        Ok(operation.catalog.read_list::<ListTasksResult>(&mut operation.sender).await?.items)
    })
}
