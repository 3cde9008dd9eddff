//! Answers `tasks/result` in the core system. It waits for the task to end, and on the way sends the
//! task's questions to the client as requests.

use std::collections::VecDeque;

use super::TaskHost;
use super::host::TaskError;
use super::record::{Answer, TaskRecord};
use super::view::cannot_ask;
use crate::protocol::{RawJson, RpcError};
use crate::server::input::{InputError, PendingAnswer};
use crate::server::request::{Request, with_related_task};
use crate::sync::BoxFuture;

/// The questions that have been sent for one `tasks/result`, by their keys. Dropping one cancels it.
#[derive(Default)]
struct Asked(VecDeque<(String, BoxFuture<Result<RawJson, InputError>>)>);

pub(super) async fn wait_for_result(
    host: &TaskHost,
    request: &Request,
    id: &str,
) -> Result<String, RpcError> {
    let (mut watch, mut asked) = (host.watch([id.to_owned()]), Asked::default());
    let closed = || RpcError::internal("the connection is closing; ask for the task's result again");
    loop {
        let record = host.get(request, id).await.map_err(|error| error.reply(id))?;
        if record.status.is_terminal() {
            return outcome(record, id);
        }
        asked.follow(&record, request, id).await?;
        tokio::select! {
            biased;
            (key, outcome) = asked.next_answer() => {
                let answer = Answer::of(outcome).ok_or_else(closed)?;
                store_answer(host, request, id, &key, answer).await.map_err(|error| error.reply(id))?;
            }
            _ = watch.changed() => {}
            () = request.incoming.peer.calls.closed() => return Err(closed()),
        }
    }
}

/// What the call would have been answered with, had it not been a task.
fn outcome(record: TaskRecord, id: &str) -> Result<String, RpcError> {
    match (record.result, record.error) {
        (Some(result), _) => with_related_task(result.as_str(), id),
        (None, Some(error)) => Err(error),
        (None, None) => {
            Err(RpcError::invalid_params(format_args!("the task `{id}` was cancelled, so it has no result")))
        }
    }
}

async fn store_answer(
    host: &TaskHost,
    request: &Request,
    id: &str,
    key: &str,
    answer: Answer,
) -> Result<(), TaskError> {
    let store = |answer: Answer| {
        host.update(request, id, move |record| record.answer(|open| (open == key).then(|| answer.clone())))
    };
    match store(answer).await {
        // The client cannot be told, since this was a reply. The handler is, instead of waiting on.
        Err(TaskError::Full) => {
            store(Answer::Invalid("it does not fit into the server's limit `task_bytes`".to_owned())).await
        }
        stored => stored,
    }
    .map(drop)
}

impl Asked {
    /// Cancels the questions that are no longer open in `record`, and sends those that are new.
    async fn follow(&mut self, record: &TaskRecord, request: &Request, id: &str) -> Result<(), RpcError> {
        self.0.retain(|(key, _)| record.is_open(key));
        // A round is sent whole, so while any of it is left there is nothing new.
        if !self.0.is_empty() {
            return Ok(());
        }
        for (key, question) in record.open_questions() {
            request.transport.require_stream("to ask the client for input")?;
            let permit = question
                .permit(&request.client)
                .map_err(|reason| RpcError::invalid_params(cannot_ask(&reason)))?;
            let params = with_related_task(question.params.as_str(), id)?;
            request.incoming.outbox.wait_for_room().await;
            let timeout = request.config.settings.input_timeout;
            let pending = PendingAnswer::send(&request.incoming, &permit, &params, timeout);
            self.0.push_back((key.clone(), Box::pin(pending.wait())));
        }
        Ok(())
    }

    /// Waits for the outcome of the oldest question, or for ever if there is none. It is cancel safe.
    async fn next_answer(&mut self) -> (String, Result<RawJson, InputError>) {
        let Some((key, pending)) = self.0.front_mut() else { return std::future::pending().await };
        let outcome = pending.await;
        let key = std::mem::take(key);
        self.0.pop_front();
        (key, outcome)
    }
}
