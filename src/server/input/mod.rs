//! Input from the client: sampling, elicitation and roots.
//!
//! A handler that asks is run again once the client has answered. [`Inputs`] holds the questions and
//! the answers from one run to the next.

mod answer;
pub(super) mod form;
mod pending;
mod seal;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

pub use answer::{AwaitsInput, Input, InputError};
pub(crate) use pending::PendingAnswer;
pub(crate) use seal::{Sealer, fingerprint};

use crate::negotiation::SendPermit;
use crate::protocol::{InputRequest, RawJson};
use crate::text::Escaped;

/// All that a request carries from one run of its handler to the next. Each map is by the key that
/// the handler gave.
///
/// From 2026-07-28 it is serialized into `requestState`, which a replica of another release may read.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// How many times the handler has returned to wait for input.
    round: usize,
    answers: BTreeMap<String, StoredAnswer>,
    /// What has been asked and not answered.
    open: BTreeMap<String, OpenQuestion>,
    /// The values of `Context::once`.
    remembered: BTreeMap<String, RawJson>,
    /// Answers that the client sent before it was asked. Those that the handler does not use are dropped.
    #[serde(skip)]
    unsolicited: BTreeMap<String, RawJson>,
    /// Why a question, given by its fingerprint, got no answer. Only the handshake era has these.
    #[serde(skip)]
    failures: BTreeMap<String, (String, InputError)>,
    /// The `elicitationId`s that we generated. Only the handshake era sends them.
    #[serde(skip)]
    elicitation_ids: BTreeMap<String, String>,
}

/// A request for input, which the gate has permitted.
pub(crate) struct Question {
    pub permit: SendPermit<'static>,
    pub params: RawJson,
}

/// Identifies a question: the handler's key for it, and a hash of its method and parameters.
pub(crate) struct QuestionId {
    key: String,
    fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct StoredAnswer {
    /// The fingerprint of the question that this answers.
    fingerprint: String,
    value: RawJson,
}

#[derive(Serialize, Deserialize)]
struct OpenQuestion {
    fingerprint: String,
    /// `None` after deserializing, when only the fingerprint is needed.
    #[serde(skip)]
    question: Option<Question>,
}

impl Inputs {
    /// For a request that has `inputResponses` but no `requestState`.
    pub(crate) fn with_unsolicited(responses: BTreeMap<String, RawJson>) -> Self {
        Inputs { unsolicited: responses, ..Inputs::default() }
    }

    /// Stores the responses to the open questions, and ignores any others. A question that has no
    /// response will be asked again.
    pub(crate) fn accept_responses(&mut self, mut responses: BTreeMap<String, RawJson>) {
        for (key, OpenQuestion { fingerprint, .. }) in std::mem::take(&mut self.open) {
            if let Some(value) = responses.remove(&key) {
                self.answers.insert(key, StoredAnswer { fingerprint, value });
            }
        }
    }

    /// Returns the answer to `question`. If there is none yet, the question is kept for the next round.
    pub(crate) fn ask(&mut self, key: &str, question: Question) -> Input<RawJson> {
        let fingerprint = fingerprint(&[question.method(), question.params.as_str()]);
        if let Some(value) = self.unsolicited.remove(key) {
            self.answers.insert(key.to_owned(), StoredAnswer { fingerprint: fingerprint.clone(), value });
        }
        if let Some(answer) = self.answers.get(key).filter(|answer| answer.fingerprint == fingerprint) {
            return Input::new(Some(Ok(answer.value.clone())));
        }
        if let Some((_, error)) = self.failures.get(key).filter(|(asked, _)| *asked == fingerprint) {
            return Input::new(Some(Err(error.clone())));
        }
        if self.open.get(key).is_some_and(|other| other.fingerprint != fingerprint) {
            return Input::unaskable(format_args!(
                "two questions have the key `{}`; give each its own",
                Escaped::new(key)
            ));
        }
        self.open.insert(key.to_owned(), OpenQuestion { fingerprint, question: Some(question) });
        Input::new(None)
    }

    /// Ends a run of the handler that wants input. Returns how many such runs there have been.
    pub(crate) fn end_round(&mut self) -> usize {
        self.unsolicited.clear();
        self.round += 1;
        self.round
    }

    /// The open questions, as the `inputRequests` of an `input_required` result.
    pub(crate) fn input_requests(&self) -> BTreeMap<String, InputRequest> {
        let requests = self.open.iter().filter_map(|(key, open)| {
            let question = open.question.as_ref()?;
            Some((key.clone(), InputRequest::new(question.method()).params(question.params.clone())))
        });
        requests.collect()
    }

    /// Removes the open questions, so that they can be sent as requests. Give the outcome of each to
    /// [`store_outcome`](Self::store_outcome).
    pub(crate) fn take_questions(&mut self) -> impl Iterator<Item = (QuestionId, Question)> + use<> {
        std::mem::take(&mut self.open).into_iter().filter_map(
            |(key, OpenQuestion { fingerprint, question })| {
                Some((QuestionId { key, fingerprint }, question?))
            },
        )
    }

    pub(crate) fn store_outcome(&mut self, id: QuestionId, outcome: Result<RawJson, InputError>) {
        let QuestionId { key, fingerprint } = id;
        match outcome {
            Ok(value) => _ = self.answers.insert(key, StoredAnswer { fingerprint, value }),
            Err(error) => _ = self.failures.insert(key, (fingerprint, error)),
        }
    }

    /// The value that `Context::once` stored under `key` in an earlier run.
    pub(crate) fn remembered(&self, key: &str) -> Option<RawJson> {
        self.remembered.get(key).cloned()
    }

    pub(crate) fn remember(&mut self, key: &str, value: RawJson) {
        self.remembered.insert(key.to_owned(), value);
    }

    /// An `elicitationId` that is the same in each run of the handler. The id is part of the
    /// question, so with a new one the client would be asked again.
    pub(crate) fn elicitation_id(&mut self, key: &str) -> String {
        self.elicitation_ids.entry(key.to_owned()).or_insert_with(new_elicitation_id).clone()
    }
}

impl Question {
    fn method(&self) -> &'static str {
        self.permit.message().method().as_str()
    }
}

/// An `elicitationId` must be unique within the server. It need not be secret.
pub(crate) fn new_elicitation_id() -> String {
    format!("page-{:016x}", RandomState::new().hash_one(()))
}
