//! Keeps the record of a running task in step with its handler.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::Instrument;

use super::TaskHost;
use super::host::TaskError;
use super::record::{Answer, StoredQuestion, TaskRecord};
use super::view::TaskView;
use crate::connection::Charge;
use crate::negotiation::TaskSystemKind;
use crate::protocol::method::Method;
use crate::protocol::{CallToolResult, RawJson, RpcError, TaskStatus};
use crate::server::handler::Handler;
use crate::server::input::{InputError, Question};
use crate::server::request::{Request, TaskEvent, TaskEvents};

/// A handler on a tokio task of its own, so that it never waits for the store.
pub(super) struct RunningHandler(Option<JoinHandle<Option<Result<String, RpcError>>>>);

/// The one writer of a task's progress, questions and outcome.
///
/// It keeps what the record should say, and writes that after each event. So a write that the store
/// failed is repeated at the next poll, and nothing is lost while the store is down.
pub(super) struct Worker<'a> {
    host: &'a TaskHost,
    request: &'a Request,
    id: &'a str,
    link: TaskEvents,
    /// For the call's parameters, and the answers that the handler has been given.
    charge: Charge,
    message: Option<String>,
    round: Option<Round>,
    /// How many rounds there have been.
    rounds: usize,
    ending: Option<Ending>,
    /// The status that the client was last told of.
    status: TaskStatus,
}

/// Questions for whose answers the handler waits.
struct Round {
    questions: Vec<(String, StoredQuestion)>,
    answers: oneshot::Sender<Vec<Result<RawJson, InputError>>>,
    asked_at: Instant,
    has_timed_out: bool,
}

/// How a task ends.
enum Ending {
    Completed(RawJson),
    /// A result with `isError` in the core system, and its text.
    ToolError(RawJson, String),
    Failed(RpcError),
    Cancelled,
    /// What the record should hold does not fit.
    TooLarge,
}

impl RunningHandler {
    pub(super) fn spawn(handler: Arc<Handler>, request: &Arc<Request>) -> Self {
        let request = Arc::clone(request);
        let run = async move {
            let params = request.params();
            let outcome = request.incoming.run(|| handler.respond(&request, params.arguments())).await;
            outcome.filter(|_| !request.incoming.is_cancelled())
        };
        RunningHandler(Some(tokio::spawn(run.in_current_span())))
    }

    /// Waits for what the handler returns, which is `None` if it was cancelled. It is cancel safe, and
    /// returns only once.
    pub(super) async fn outcome(&mut self) -> Option<Result<String, RpcError>> {
        let Some(running) = &mut self.0 else { return std::future::pending().await };
        let outcome = running.await;
        self.0 = None;
        outcome.unwrap_or_else(|_| Some(Err(RpcError::internal("the handler panicked"))))
    }
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        host: &'a TaskHost,
        request: &'a Request,
        id: &'a str,
        link: TaskEvents,
        charge: Charge,
    ) -> Self {
        let status = TaskStatus::Working;
        Worker {
            host,
            request,
            id,
            link,
            charge,
            message: None,
            round: None,
            rounds: 0,
            ending: None,
            status,
        }
    }

    /// Runs until the task has ended or expired, and its handler has stopped. `outcome` is given if the
    /// handler returned before the task was created.
    pub(super) async fn run(
        mut self,
        mut handler: RunningHandler,
        outcome: Option<Result<String, RpcError>>,
        ttl: Duration,
    ) {
        self.ending = outcome.map(|outcome| self.ending_for(outcome));
        tokio::select! {
            () = self.follow(&mut handler) => {}
            () = sleep(ttl) => self.host.watchers.wake(self.id),
        }
        if handler.0.is_some() {
            self.request.incoming.cancel();
            drop((self.link, self.round));
            // A handler that deals with cancellation itself runs on, and stays charged until it returns.
            handler.outcome().await;
        }
    }

    async fn follow(&mut self, handler: &mut RunningHandler) {
        let input_timeout = self.request.config.settings.input_timeout;
        let (mut watch, mut next_message_at) = (self.host.watch([self.id.to_owned()]), Instant::now());
        while self.write().await {
            let waited = self
                .round
                .as_ref()
                .filter(|round| !round.has_timed_out)
                .map(|round| round.asked_at.elapsed());
            let TaskEvents { events, message } = &mut self.link;
            // A handler may report progress in a tight loop, so messages are written once in each interval.
            let new_message = async {
                sleep_until(next_message_at).await;
                message.changed().await
            };
            tokio::select! {
                outcome = handler.outcome() => {
                    let ending = outcome.map_or(Ending::Cancelled, |outcome| self.ending_for(outcome));
                    self.ending.get_or_insert(ending);
                }
                Some(event) = events.recv() => match event {
                    TaskEvent::Start(started) => _ = started.send(Ok(())),
                    TaskEvent::Ask(questions, answers) => self.begin_round(questions, answers),
                },
                Ok(()) = new_message => {
                    self.message = self.link.message.borrow_and_update().clone();
                    next_message_at = Instant::now() + self.host.limits.poll_interval;
                }
                () = sleep(input_timeout.saturating_sub(waited.unwrap_or_default())), if waited.is_some() => {
                    self.round.iter_mut().for_each(|round| round.has_timed_out = true);
                }
                _ = watch.changed() => {}
            }
        }
    }

    /// Brings the record up to date, and acts on what others wrote into it. Returns whether the task goes on.
    async fn write(&mut self) -> bool {
        loop {
            match self.host.update_as_worker(self.request, self.id, |record| self.apply(record)).await {
                Ok(record) => {
                    self.report_status(&record);
                    if record.status.is_terminal() {
                        return false;
                    }
                    if self.deliver_answers(record) {
                        return true;
                    }
                    self.ending = Some(Ending::TooLarge);
                }
                Err(TaskError::Unknown) => return false,
                Err(TaskError::Store) => return true,
                Err(TaskError::Full) => match (&self.ending, &self.round) {
                    (Some(Ending::TooLarge), _) => return true,
                    // A status message is not worth failing for.
                    (None, _) if self.message.take().is_some() => {}
                    (None, None) => return true,
                    _ => self.ending = Some(Ending::TooLarge),
                },
            }
        }
    }

    fn apply(&self, record: &mut TaskRecord) {
        match &self.ending {
            Some(Ending::Completed(result)) => return record.complete(result.clone()),
            Some(Ending::ToolError(result, text)) => return record.fail_with_result(result.clone(), text),
            Some(Ending::Failed(error)) => return record.fail(error.clone()),
            Some(Ending::Cancelled) => return record.cancel(),
            Some(Ending::TooLarge) => {
                return record.fail(RpcError::internal(
                    "the task has run, but its result, questions or answers do not fit into the server's limit \
                     `task_bytes` or `held_bytes`",
                ));
            }
            None => {}
        }
        record.heartbeat(self.host.limits.heartbeat_timeout);
        self.message.iter().for_each(|message| record.set_message(message));
        let Some(round) = &self.round else { return record.clear_questions() };
        record.ask(&round.questions);
        if round.has_timed_out {
            record.answer(|_| Some(Answer::Timeout(self.request.config.settings.input_timeout)));
        }
    }

    fn begin_round(
        &mut self,
        questions: Vec<Question>,
        answers: oneshot::Sender<Vec<Result<RawJson, InputError>>>,
    ) {
        self.rounds += 1;
        // The extension forbids using a key twice in one task, which a handler's own keys may be.
        let key = |index| format!("{}-{index}", self.rounds);
        let questions = (1..).map(key).zip(questions.into_iter().map(StoredQuestion::new)).collect();
        self.round = Some(Round { questions, answers, asked_at: Instant::now(), has_timed_out: false });
    }

    /// Gives the handler its answers, if they have all come. Returns `false` if there is no room for them.
    fn deliver_answers(&mut self, mut record: TaskRecord) -> bool {
        let Some(round) = self.round.take_if(|_| record.open_questions().next().is_none()) else {
            return true;
        };
        let answers: Vec<_> = round.questions.iter().filter_map(|(key, _)| record.take_answer(key)).collect();
        let has_room = self.charge.try_add(RawJson::of(&answers).as_str().len());
        if has_room {
            _ = round.answers.send(answers.into_iter().map(Answer::into_outcome).collect());
        }
        has_room
    }

    /// In the core system, tells the session that started the task of each new status.
    fn report_status(&mut self, record: &TaskRecord) {
        let (host, client, id) = (self.host, &*self.request.client, self.id);
        if std::mem::replace(&mut self.status, record.status) != record.status
            // Until the call has been answered, the client does not know the task's id.
            && self.request.incoming.is_finished()
            && let Some(permit) = client.permit_notification(Method::TaskStatus)
        {
            self.request.notify_session(&permit, &TaskView { host, client, id, record }.json());
        }
    }

    fn ending_for(&self, outcome: Result<String, RpcError>) -> Ending {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ErrorFlag {
            is_error: bool,
        }
        let as_json = |result: String| serde_json::from_str::<RawJson>(&result).map_err(RpcError::internal);
        let result = match outcome.and_then(as_json) {
            Ok(result) => result,
            Err(error) => return Ending::Failed(error),
        };
        let is_core = TaskSystemKind::of(self.request.client.revision) == TaskSystemKind::Core;
        if !(is_core && result.parse().is_ok_and(|ErrorFlag { is_error }| is_error)) {
            return Ending::Completed(result);
        }
        let text = result.parse().map(|result: CallToolResult| result.text()).unwrap_or_default();
        Ending::ToolError(result, text)
    }
}
