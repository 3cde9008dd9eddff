//! A `tools/call` that runs as a task, from the request until the task exists.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::TaskHost;
use super::limits::MIN_TTL;
use super::params::{member, require_extension};
use super::view::TaskView;
use super::worker::{RunningHandler, Worker};
use crate::caps::TasksRequestsToolsCall;
use crate::connection::Charge;
use crate::negotiation::TaskSystemKind;
use crate::protocol::{RpcError, TaskSupport};
use crate::server::handler::Handler;
use crate::server::request::{NegotiatedClient, Request, TaskEvent, TaskLink};
use crate::text::Escaped;
use crate::{Capability, Role};

/// An estimate of the memory that a running task takes, apart from its parameters and its client.
const RUNNING_TASK_BYTES: usize = 8 << 10;

/// A call that is to become a task.
pub(crate) struct TaskCall {
    host: Arc<TaskHost>,
    handler: Arc<Handler>,
    ttl: Duration,
    is_deferred: bool,
    charge: Charge,
}

impl TaskCall {
    /// Decides whether the call of the tool `name` with the parameters `json` runs as a task. The error
    /// is the reply to send.
    pub(crate) fn accept(
        host: &Arc<TaskHost>,
        client: &NegotiatedClient,
        name: &str,
        support: TaskSupport,
        handler: &Arc<Handler>,
        json: &str,
    ) -> Result<Option<Self>, RpcError> {
        let wanted_ttl = match TaskSystemKind::of(client.revision) {
            TaskSystemKind::Core => ttl_in_core_system(client, name, support, json)?,
            TaskSystemKind::Extension => is_task_in_extension(client, support)?.then_some(Duration::MAX),
        };
        let Some(wanted_ttl) = wanted_ttl else { return Ok(None) };
        let max_bytes = host.limits.task_bytes;
        if json.len() > max_bytes {
            return Err(RpcError::invalid_params(format_args!(
                "the parameters of a task may take {max_bytes} bytes (the limit `task_bytes`); send less"
            )));
        }
        let mut charge = host.budget.clone().charge();
        if !charge.try_add(RUNNING_TASK_BYTES + json.len() + client.retained_bytes) {
            return Err(RpcError::internal(
                "no task was started: the running ones are at the server's limit `held_bytes`; try again later",
            ));
        }
        Ok(Some(TaskCall {
            host: Arc::clone(host),
            handler: Arc::clone(handler),
            ttl: wanted_ttl.clamp(MIN_TTL, host.limits.ttl),
            is_deferred: host.deferred.contains(name),
            charge,
        }))
    }

    /// Returns the reply to the call. The work is spawned, because it outlives the call, and because a
    /// cancellation must not interrupt a write to the store.
    pub(crate) async fn respond(self, request: &Arc<Request>) -> Result<String, RpcError> {
        let (reply, replied) = oneshot::channel();
        tokio::spawn(self.run(Arc::clone(request), reply).in_current_span());
        replied.await.unwrap_or_else(|_| Err(RpcError::internal("the task could not be started")))
    }

    /// Runs the handler as any other is run. The task is created only when the handler asks for it,
    /// so a call that is refused on its way to the application's function leaves nothing in the store.
    async fn run(self, request: Arc<Request>, reply: oneshot::Sender<Result<String, RpcError>>) {
        let TaskCall { host, handler, ttl, is_deferred, charge } = self;
        let (link, mut events) = TaskLink::new(is_deferred);
        let link = request.task.get_or_init(|| Box::new(link));
        let mut handler = RunningHandler::spawn(handler, &request);
        let create = || host.create(&request, ttl);
        let ((id, record), outcome) = loop {
            tokio::select! {
                Some(TaskEvent::Start(started)) = events.events.recv() => match create().await {
                    Ok(task) => {
                        link.set_id(&task.0);
                        _ = started.send(Ok(()));
                        break (task, None);
                    }
                    Err(error) => _ = started.send(Err(error)),
                },
                outcome = handler.outcome() => {
                    let is_core = TaskSystemKind::of(request.client.revision) == TaskSystemKind::Core;
                    let direct_reply = match outcome {
                        // In the core system, a call that asked for a task can get no other result.
                        Some(Ok(result)) if is_core => match create().await {
                            Ok(task) => break (task, Some(Ok(result))),
                            Err(error) => Err(error),
                        },
                        Some(outcome) => outcome,
                        None => return,
                    };
                    _ = reply.send(direct_reply);
                    return;
                }
            }
        };
        _ = reply
            .send(Ok(TaskView { host: &host, client: &request.client, id: &id, record: &record }.created()));
        Worker::new(&host, &request, &id, events, charge).run(handler, outcome, ttl).await;
    }
}

/// In the core system the client decides, with the parameter `task`. Returns for how long it wants
/// the task kept, or `None` for an ordinary call.
fn ttl_in_core_system(
    client: &NegotiatedClient,
    name: &str,
    support: TaskSupport,
    json: &str,
) -> Result<Option<Duration>, RpcError> {
    #[derive(Deserialize)]
    struct TaskParams {
        ttl: Option<f64>,
    }
    // A revision that has no tasks runs every tool as an ordinary call.
    if client.gate().effective().capability(Role::Server, TasksRequestsToolsCall::NAME).is_err() {
        return Ok(None);
    }
    let refuse = |cause| {
        let message = format!("the tool `{}` {cause}", Escaped::new(name));
        Err(RpcError::new(RpcError::METHOD_NOT_FOUND, message))
    };
    match (member(json, "task")?, support) {
        (None, TaskSupport::Required) => refuse("runs only as a task; add `task` to the parameters"),
        (None, _) => Ok(None),
        (Some(_), TaskSupport::Forbidden) => refuse("does not run as a task; leave out `task`"),
        // PHP writes an empty object as `[]`.
        (Some("[]"), _) => Ok(Some(Duration::MAX)),
        (Some(task), _) => {
            let TaskParams { ttl } = serde_json::from_str(task).map_err(|_| {
                RpcError::invalid_params("`task` must be an object, whose `ttl` is a number of milliseconds")
            })?;
            Ok(Some(ttl.map_or(Duration::MAX, |ttl| Duration::from_millis(ttl as u64))))
        }
    }
}

/// With the extension the server decides. It makes a task whenever the tool and the client allow one.
fn is_task_in_extension(client: &NegotiatedClient, support: TaskSupport) -> Result<bool, RpcError> {
    match support {
        TaskSupport::Forbidden => Ok(false),
        TaskSupport::Optional => Ok(require_extension(client).is_ok()),
        TaskSupport::Required => require_extension(client).map(|()| true),
    }
}
