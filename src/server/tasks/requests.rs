//! Answers a client's requests about its tasks, on whichever replica they arrive.

use std::sync::Arc;

use super::TaskHost;
use super::host::{TaskError, is_task_id};
use super::params::{member, require_extension};
use super::record::{Answer, TaskRecord};
use super::result::wait_for_result;
use super::view::TaskView;
use crate::negotiation::{ReceivePermit, TaskSystemKind};
use crate::protocol::method::Method;
use crate::protocol::{RpcError, TaskStatus};
use crate::server::request::{
    NegotiatedClient, ParsedRequest, Request, parse_input_responses, required_string,
};

/// The most tasks in one page of `tasks/list`. Each is read from the store.
const MAX_PAGE_SIZE: usize = 100;

/// `tasks/get`, `tasks/update`, `tasks/cancel`, `tasks/result` or `tasks/list`.
pub(crate) struct TaskRequest {
    host: Arc<TaskHost>,
}

impl TaskRequest {
    /// Fails unless `request` is one of these, to a server that hosts tasks. The error is the reply to send.
    pub(crate) fn accept(
        _: &ReceivePermit,
        host: Option<&Arc<TaskHost>>,
        client: &NegotiatedClient,
        request: &ParsedRequest<'_>,
    ) -> Result<Self, RpcError> {
        use Method::{TasksCancel, TasksGet, TasksList, TasksResult, TasksUpdate};
        let (Some(host), Some(TasksGet | TasksUpdate | TasksCancel | TasksResult | TasksList)) =
            (host, request.method)
        else {
            return Err(RpcError::method_not_found(request.name));
        };
        if TaskSystemKind::of(client.revision) == TaskSystemKind::Extension {
            require_extension(client)?;
        }
        Ok(TaskRequest { host: Arc::clone(host) })
    }

    pub(crate) async fn respond(&self, request: &Request) -> Result<String, RpcError> {
        if request.method == Some(Method::TasksList) {
            return self.list(request).await;
        }
        let id = &*required_string(member(&request.json, "taskId")?, "taskId")?;
        match request.method {
            Some(Method::TasksResult) => wait_for_result(&self.host, request, id).await,
            Some(Method::TasksUpdate) => self.update(request, id).await,
            Some(Method::TasksCancel) => self.cancel(request, id).await,
            _ => {
                let record = self.host.get(request, id).await.map_err(|error| error.reply(id))?;
                Ok(self.view(request, id, &record).result())
            }
        }
    }

    /// Stores the answers to open questions, and ignores any others.
    async fn update(&self, request: &Request, id: &str) -> Result<String, RpcError> {
        let responses = parse_input_responses(request.params().input_responses.unwrap_or("null"))?;
        let answer =
            |record: &mut TaskRecord| record.answer(|key| responses.get(key).cloned().map(Answer::Result));
        self.host.update(request, id, answer).await.map_err(|error| error.reply(id))?;
        Ok(request.client.era.write_result(None, 0, |_| {}))
    }

    async fn cancel(&self, request: &Request, id: &str) -> Result<String, RpcError> {
        let mut was_running = false;
        let cancel = |record: &mut TaskRecord| {
            was_running = true;
            record.cancel();
        };
        let record = self.host.update(request, id, cancel).await.map_err(|error| error.reply(id))?;
        match TaskSystemKind::of(request.client.revision) {
            TaskSystemKind::Extension => Ok(request.client.era.write_result(None, 0, |_| {})),
            TaskSystemKind::Core if was_running && record.status == TaskStatus::Cancelled => {
                Ok(self.view(request, id, &record).result())
            }
            TaskSystemKind::Core => Err(RpcError::invalid_params(format_args!(
                "the task `{id}` cannot be cancelled, because it has ended"
            ))),
        }
    }

    /// Lists by id. A cursor is the last id of its page, so it holds on any replica.
    async fn list(&self, request: &Request) -> Result<String, RpcError> {
        let cursor = request.params().cursor.map(|json| required_string(Some(json), "cursor")).transpose()?;
        if cursor.as_deref().is_some_and(|cursor| !is_task_id(cursor)) {
            return Err(RpcError::invalid_params(
                "this is not a cursor of `tasks/list`; list again from the start",
            ));
        }
        let mut ids = self.host.list(request).await.map_err(|error| error.reply(""))?;
        ids.retain(|id| Some(id.as_str()) > cursor.as_deref());
        ids.sort_unstable();
        let (on_page, later) =
            ids.split_at(ids.len().min(MAX_PAGE_SIZE).min(request.config.settings.page_size));
        let mut tasks = Vec::new();
        for id in on_page {
            match self.host.get(request, id).await {
                Ok(record) => tasks.push(self.view(request, id, &record).json()),
                Err(TaskError::Unknown) => {}
                Err(error) => return Err(error.reply(id)),
            }
        }
        Ok(request.client.era.write_result(None, 256 * tasks.len(), |result| {
            result.array("tasks", &tasks.iter().map(String::as_str).collect::<Vec<_>>());
            if let Some(last) = on_page.last().filter(|_| !later.is_empty()) {
                result.value("nextCursor", last);
            }
        }))
    }

    fn view<'a>(&'a self, request: &'a Request, id: &'a str, record: &'a TaskRecord) -> TaskView<'a> {
        TaskView { host: &self.host, client: &request.client, id, record }
    }
}
