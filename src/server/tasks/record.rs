//! The state of one task, as it is stored.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::capability::path;
use crate::negotiation::{Message, SendPermit};
use crate::protocol::method::Method;
use crate::protocol::{RawJson, RpcError, TaskStatus};
use crate::server::input::{InputError, Question};
use crate::server::request::NegotiatedClient;
use crate::{CapabilityInfo, Role};

/// A longer status message is cut.
const MAX_MESSAGE_CHARS: usize = 1000;

/// A replica of another release may read this, so a new field needs a default. Times are milliseconds
/// since the Unix epoch.
#[derive(Serialize, Deserialize)]
pub(super) struct TaskRecord {
    /// A hash of who may see the task.
    pub access: String,
    pub status: TaskStatus,
    pub message: Option<String>,
    /// Grows with each change that a client can see.
    pub sequence: u64,
    pub created_at: u64,
    pub updated_at: u64,
    pub ttl_ms: u64,
    /// When the task counts as abandoned, unless its worker writes again. `None` in the default store.
    alive_until: Option<u64>,
    /// The questions of the current round, by keys that no other round has.
    questions: BTreeMap<String, StoredQuestion>,
    pub result: Option<RawJson>,
    pub error: Option<RpcError>,
    /// Whether it differs from what is in the store.
    #[serde(skip)]
    pub is_changed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredQuestion {
    pub method: String,
    pub params: RawJson,
    /// The client's capabilities that `params` use.
    sub_flags: [Option<String>; 2],
    answer: Option<Answer>,
}

/// How a question ended.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Answer {
    Result(RawJson),
    Refused(RpcError),
    Invalid(String),
    Timeout(Duration),
}

impl TaskRecord {
    pub(super) fn new(access: String, ttl: Duration, heartbeat_timeout: Option<Duration>) -> Self {
        let now = now();
        TaskRecord {
            access,
            status: TaskStatus::Working,
            message: None,
            sequence: 0,
            created_at: now,
            updated_at: now,
            ttl_ms: milliseconds(ttl),
            alive_until: heartbeat_timeout.map(|timeout| now + milliseconds(timeout)),
            questions: BTreeMap::new(),
            result: None,
            error: None,
            is_changed: false,
        }
    }

    pub(super) fn has_expired(&self) -> bool {
        self.created_at.saturating_add(self.ttl_ms) < now()
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.alive_until.is_some_and(|until| until < now())
    }

    /// Notes that the worker is alive, if a third of `timeout` has passed since it last did.
    pub(super) fn heartbeat(&mut self, timeout: Duration) {
        let (now, timeout) = (now(), milliseconds(timeout));
        if self.alive_until.is_some_and(|until| until <= now + timeout - timeout / 3) {
            (self.alive_until, self.is_changed) = (Some(now + timeout), true);
        }
    }

    pub(super) fn set_message(&mut self, message: &str) {
        let message = Some(message.chars().take(MAX_MESSAGE_CHARS).collect());
        if self.message != message {
            self.message = message;
            self.set_status(self.status);
        }
    }

    /// Makes `questions` the current round, unless they are that already.
    pub(super) fn ask(&mut self, questions: &[(String, StoredQuestion)]) {
        if questions.iter().any(|(key, _)| !self.questions.contains_key(key)) {
            self.questions = questions.iter().cloned().collect();
            self.set_status(TaskStatus::InputRequired);
        }
    }

    /// Drops a round whose answers the handler has been given.
    pub(super) fn clear_questions(&mut self) {
        self.is_changed |= !std::mem::take(&mut self.questions).is_empty();
    }

    pub(super) fn open_questions(&self) -> impl Iterator<Item = (&String, &StoredQuestion)> {
        self.questions.iter().filter(|(_, question)| question.answer.is_none())
    }

    pub(super) fn is_open(&self, key: &str) -> bool {
        self.questions.get(key).is_some_and(|question| question.answer.is_none())
    }

    /// Answers each open question for which `answer_to`, given its key, has an answer.
    pub(super) fn answer(&mut self, answer_to: impl Fn(&str) -> Option<Answer>) {
        let mut has_answered = false;
        for (key, question) in self.questions.iter_mut().filter(|(_, question)| question.answer.is_none()) {
            question.answer = answer_to(key);
            has_answered |= question.answer.is_some();
        }
        if has_answered {
            let is_waiting = self.open_questions().next().is_some();
            self.set_status(if is_waiting { TaskStatus::InputRequired } else { TaskStatus::Working });
        }
    }

    pub(super) fn take_answer(&mut self, key: &str) -> Option<Answer> {
        self.questions.get_mut(key)?.answer.take()
    }

    pub(super) fn complete(&mut self, result: RawJson) {
        self.end(TaskStatus::Completed);
        self.result = Some(result);
    }

    /// Ends with a tool's result that has `isError`, which is a failure in the core system.
    pub(super) fn fail_with_result(&mut self, result: RawJson, message: &str) {
        self.end(TaskStatus::Failed);
        self.set_message(message);
        self.result = Some(result);
    }

    pub(super) fn fail(&mut self, error: RpcError) {
        self.end(TaskStatus::Failed);
        self.set_message(&error.message);
        self.error = Some(error);
    }

    pub(super) fn cancel(&mut self) {
        self.end(TaskStatus::Cancelled);
    }

    fn end(&mut self, status: TaskStatus) {
        (self.message, self.alive_until) = (None, None);
        self.questions.clear();
        self.set_status(status);
    }

    fn set_status(&mut self, status: TaskStatus) {
        (self.status, self.is_changed) = (status, true);
        self.sequence = self.sequence.saturating_add(1);
        self.updated_at = self.updated_at.max(now());
    }
}

impl StoredQuestion {
    pub(super) fn new(Question { permit, params }: Question) -> Self {
        let message = permit.message();
        let sub_flags = if let Message::Input { sub_flags, .. } = message { sub_flags } else { [None; 2] };
        StoredQuestion {
            method: message.method().as_str().to_owned(),
            params,
            sub_flags: sub_flags.map(|flag| flag.map(str::to_owned)),
            answer: None,
        }
    }

    /// Asks the gate again, because `client` may have declared less than the one that started the
    /// task. The error says why it cannot be asked.
    pub(super) fn permit(&self, client: &NegotiatedClient) -> Result<SendPermit<'static>, String> {
        let unknown = || "the question is of a kind that this server does not know".to_owned();
        let [first, second] = self.sub_flags.each_ref().map(|flag| {
            let known = |flag| path::core(Role::Client, flag).map(CapabilityInfo::name).ok_or_else(unknown);
            flag.as_deref().map(known).transpose()
        });
        let method = Method::parse(&self.method).ok_or_else(unknown)?;
        client.permit_sending(Message::Input { method, sub_flags: [first?, second?] })
    }
}

impl Answer {
    /// `None` if the client went away, which leaves the question open.
    pub(super) fn of(outcome: Result<RawJson, InputError>) -> Option<Self> {
        match outcome {
            Ok(result) => Some(Answer::Result(result)),
            Err(InputError::Refused(error)) => Some(Answer::Refused(error)),
            Err(InputError::Invalid(cause)) => Some(Answer::Invalid(cause)),
            Err(InputError::Timeout(timeout)) => Some(Answer::Timeout(timeout)),
            Err(InputError::Closed | InputError::Unaskable(_)) => None,
        }
    }

    pub(super) fn into_outcome(self) -> Result<RawJson, InputError> {
        match self {
            Answer::Result(result) => Ok(result),
            Answer::Refused(error) => Err(InputError::Refused(error)),
            Answer::Invalid(cause) => Err(InputError::Invalid(cause)),
            Answer::Timeout(timeout) => Err(InputError::Timeout(timeout)),
        }
    }
}

pub(super) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// The wall clock, because other replicas read these times.
fn now() -> u64 {
    milliseconds(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}
