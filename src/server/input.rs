//! Answers from the client, for which a handler is run again.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::HandlerError;
use super::error::Kind;
use super::request::Request;
use super::seal::fingerprint;
use crate::Role;
use crate::connection::lock;
use crate::protocol::method::Method;
use crate::protocol::{RawJson, RpcError};
use crate::text::Escaped;

/// Something that has been asked of the client, and may not have been answered yet.
///
/// **A handler that asks is run again from its start.** From 2026-07-28 a server cannot wait for an
/// answer: it returns `input_required`, and the client repeats its request with the answers, perhaps
/// to another replica. So that a handler behaves alike for every client, it is also run again in the
/// handshake era, after the library has sent real requests.
///
/// [`or_rerun`](Self::or_rerun) marks the place. All that comes before it happens again, so ask
/// first and act afterwards, or wrap an effect in [`Context::once`](super::Context::once).
///
/// ```
/// use mcp_typestate::caps::{ElicitationForm, Roots};
/// use mcp_typestate::server::{Context, Elicited, HandlerError, NoArguments};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Project {
///     name: String,
/// }
///
/// async fn create(cx: Context<(ElicitationForm, Roots)>, _: NoArguments) -> Result<String, HandlerError> {
///     // Both are asked in one round, because both come before the first `or_rerun`.
///     let project = cx.elicit::<Project>("project", "What is it called?");
///     let roots = cx.roots("roots");
///     let (project, roots) = (project.or_rerun()?, roots.or_rerun()?);
///
///     // This is reached once.
///     Ok(match project {
///         Elicited::Accepted(project) => format!("{} goes into one of {} folders", project.name, roots.len()),
///         Elicited::Declined | Elicited::Cancelled => "Nothing was created.".to_owned(),
///     })
/// }
/// ```
///
/// An answer belongs to its key *and* its question. If a later run asks something else under the
/// same key, the client is asked again. Only tools, prompts and resource reads can ask.
#[derive(Debug)]
#[must_use = "take the answer with `or_rerun`"]
pub struct Input<T>(Option<Result<T, InputError>>);

/// The client gave no usable answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// It answered with an error, although it had advertised the capability. From 2026-07-28 a
    /// client cannot do that: it just does not come back.
    #[error("the client refused: {0}")]
    Refused(RpcError),
    /// It did not answer in time.
    #[error("the client did not answer within {0:?}")]
    Timeout(Duration),
    /// It has gone.
    #[error("the client closed the connection")]
    Closed,
    /// Its answer does not have the type that was asked for.
    #[error("the client's answer is not usable: {}", Escaped::long(.0))]
    Invalid(String),
    /// The question cannot be put: the fault is the handler's.
    #[error("the client cannot be asked this: {0}")]
    Unaskable(String),
}

/// All that a request carries from one run of its handler to the next.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub round: usize,
    pub answers: BTreeMap<String, Answer>,
    /// What has been asked and not answered.
    pub open: BTreeMap<String, Question>,
    /// The values of `Context::once`.
    pub remembered: BTreeMap<String, RawJson>,
    /// Answers that came without a question of ours. Those that the handler does not take are dropped.
    #[serde(skip)]
    pub offered: BTreeMap<String, RawJson>,
    /// Why an answer is missing, in the handshake era, where nothing is sealed.
    #[serde(skip)]
    pub failures: BTreeMap<String, (String, InputError)>,
    /// The `elicitationId`s that were made up, by key. Only the handshake era sends them.
    #[serde(skip)]
    pub page_ids: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub fingerprint: String,
    pub value: RawJson,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub fingerprint: String,
    #[serde(skip)]
    pub request: Option<(Method, RawJson)>,
}

impl<T> Input<T> {
    /// The answer, if it is there. Otherwise this gives an error that the handler must return, as
    /// `?` does: the client is then asked, and the handler is run again from its start.
    ///
    /// # Errors
    ///
    /// Also if the client gave no usable answer, which fails the request.
    pub fn or_rerun(self) -> Result<T, HandlerError> {
        self.outcome_or_rerun()?.map_err(|error| match error {
            InputError::Invalid(_) => RpcError::invalid_params(error).into(),
            _ => error.into(),
        })
    }

    /// As [`or_rerun`](Self::or_rerun), for a handler that has a fallback when the client gives no
    /// usable answer.
    ///
    /// # Errors
    ///
    /// The outer error must be returned, so that the handler is run again.
    pub fn outcome_or_rerun(self) -> Result<Result<T, InputError>, HandlerError> {
        self.0.ok_or(HandlerError(Kind::Rerun))
    }

    pub(super) fn unaskable(cause: impl fmt::Display) -> Self {
        Input(Some(Err(InputError::Unaskable(cause.to_string()))))
    }

    pub(super) fn read<U>(self, read: impl FnOnce(T) -> serde_json::Result<U>) -> Input<U> {
        Input(self.0.map(|outcome| read(outcome?).map_err(|error| InputError::Invalid(error.to_string()))))
    }
}

/// An `elicitationId`, which must be unique within the server. It need not be secret.
pub(super) fn unique_page_id() -> String {
    format!("page-{:016x}", RandomState::new().hash_one(()))
}

impl Request {
    /// The same in each run of the handler, since the id is part of the question.
    pub(super) fn page_id(&self, key: &str) -> String {
        lock(&self.inputs).page_ids.entry(key.to_owned()).or_insert_with(unique_page_id).clone()
    }

    /// The answer under `key`. If there is none, the question is noted for the next round.
    pub(super) fn ask<'a>(
        &self,
        key: &str,
        method: Method,
        params: RawJson,
        needs: impl IntoIterator<Item = &'a str>,
    ) -> Input<RawJson> {
        if !self.method.is_some_and(Method::may_require_input) {
            return Input::unaskable(
                "only a tool, a prompt or a resource that is being read can ask for input",
            );
        }
        let gate = self.client.gate();
        let passes = gate
            .method(method, Role::Server)
            .and_then(|()| needs.into_iter().try_for_each(|name| gate.capability(Role::Client, name)));
        if let Err(refusal) = passes {
            return Input::unaskable(refusal);
        }
        let fingerprint = fingerprint(&[method.name(), params.as_str()]);
        let mut inputs = lock(&self.inputs);
        if let Some(value) = inputs.offered.remove(key) {
            inputs.answers.insert(key.to_owned(), Answer { fingerprint: fingerprint.clone(), value });
        }
        if let Some(answer) = inputs.answers.get(key).filter(|answer| answer.fingerprint == fingerprint) {
            return Input(Some(Ok(answer.value.clone())));
        }
        if let Some((_, error)) = inputs.failures.get(key).filter(|(asked, _)| *asked == fingerprint) {
            return Input(Some(Err(error.clone())));
        }
        if inputs.open.get(key).is_some_and(|other| other.fingerprint != fingerprint) {
            return Input::unaskable(format_args!(
                "two questions have the key `{}`; give each its own",
                Escaped::new(key)
            ));
        }
        inputs.open.insert(key.to_owned(), Question { fingerprint, request: Some((method, params)) });
        Input(None)
    }
}
