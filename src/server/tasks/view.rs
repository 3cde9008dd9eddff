//! Writes a task as its client's task system describes one.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use super::TaskHost;
use super::record::{TaskRecord, milliseconds};
use crate::json::ObjectWriter;
use crate::negotiation::TaskSystemKind;
use crate::protocol::InputRequest;
use crate::server::request::{Era, NegotiatedClient};

/// The end of the year 9999, after which RFC 3339 has no timestamps.
const MAX_TIMESTAMP_MS: u64 = 253_402_300_799_999;

/// One task, for one client.
#[derive(Clone, Copy)]
pub(super) struct TaskView<'a> {
    pub host: &'a TaskHost,
    pub client: &'a NegotiatedClient,
    pub id: &'a str,
    pub record: &'a TaskRecord,
}

impl TaskView<'_> {
    /// The reply to the call that created the task.
    pub(super) fn created(self) -> String {
        ObjectWriter::text(512, |result| match &self.client.era {
            Era::Handshake { .. } => _ = result.object("task", |task| self.write(task)),
            Era::Stateless { result_meta } => {
                self.write(result.raw("resultType", "\"task\"").raw("_meta", result_meta))
            }
        })
    }

    /// The reply to `tasks/get`.
    pub(super) fn result(self) -> String {
        self.client.era.write_result(None, self.bytes(), |result| self.write(result))
    }

    /// The task alone, for a notification or a list.
    pub(super) fn json(self) -> String {
        ObjectWriter::text(self.bytes(), |task| self.write(task))
    }

    fn bytes(self) -> usize {
        let inlined = self.record.result.as_ref().filter(|_| !self.is_core());
        256 + inlined.map_or(0, |result| result.as_str().len())
    }

    fn is_core(self) -> bool {
        TaskSystemKind::of(self.client.revision) == TaskSystemKind::Core
    }

    fn write(self, task: &mut ObjectWriter<'_>) {
        let record = self.record;
        let (ttl, poll_interval) =
            if self.is_core() { ("ttl", "pollInterval") } else { ("ttlMs", "pollIntervalMs") };
        task.value("taskId", self.id)
            .value("status", &record.status)
            .value("createdAt", &timestamp(record.created_at))
            .value("lastUpdatedAt", &timestamp(record.updated_at))
            .value(ttl, &record.ttl_ms)
            .value(poll_interval, &milliseconds(self.host.limits.poll_interval));
        let withheld = if self.is_core() { None } else { self.write_details(task) };
        if let Some(message) = withheld.as_ref().or(record.message.as_ref()) {
            task.value("statusMessage", message);
        }
    }

    /// Writes what only the extension has. If the gate withholds a question from this client, this
    /// returns a status message that says why.
    fn write_details(self, task: &mut ObjectWriter<'_>) -> Option<String> {
        let (mut questions, mut withheld) = (BTreeMap::new(), None);
        for (key, question) in self.record.open_questions() {
            match question.permit(self.client) {
                Ok(_) => {
                    questions
                        .insert(key, InputRequest::new(&question.method).params(question.params.clone()));
                }
                Err(reason) => withheld = Some(cannot_ask(&reason)),
            }
        }
        if !questions.is_empty() || withheld.is_some() {
            task.value("inputRequests", &questions);
        }
        if let Some(result) = &self.record.result {
            task.raw("result", result.as_str());
        }
        if let Some(error) = &self.record.error {
            task.value("error", error);
        }
        withheld
    }
}

/// `reason` is the gate's.
pub(super) fn cannot_ask(reason: &str) -> String {
    format!("the task waits for input that this client cannot be asked for: {reason}")
}

fn timestamp(milliseconds: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(milliseconds.min(MAX_TIMESTAMP_MS));
    humantime::format_rfc3339_millis(time).to_string()
}
