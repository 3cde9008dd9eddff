//! What a handler gets back when it asks the client for something.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::protocol::RpcError;
use crate::server::error::{HandlerError, HandlerErrorKind};
use crate::text::Escaped;

/// Something that has been asked of the client, and may not have been answered yet.
///
/// **A handler that asks is run again from its start.** From 2026-07-28 a server cannot wait for an
/// answer: it returns `input_required`, and the client repeats its request with the answers, perhaps
/// to another replica. So that a handler behaves alike for every client, it is also run again in the
/// handshake era, after the library has sent real requests.
///
/// [`or_rerun`](Self::or_rerun) marks the place. All that comes before it happens again, so ask
/// first and act afterwards, or wrap an effect in [`Context::once`](crate::server::Context::once).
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
    /// The question cannot be sent. This is a mistake in the handler.
    #[error("the client cannot be asked this: {0}")]
    Unaskable(String),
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
        self.0.ok_or(HandlerError(HandlerErrorKind::Rerun))
    }

    /// `None` means that the client has yet to be asked.
    pub(crate) fn new(outcome: Option<Result<T, InputError>>) -> Self {
        Input(outcome)
    }

    pub(crate) fn unaskable(cause: impl fmt::Display) -> Self {
        Input(Some(Err(InputError::Unaskable(cause.to_string()))))
    }

    /// Converts the answer, if there is one. If that fails, the answer is invalid.
    pub(crate) fn parse<U>(self, parse: impl FnOnce(T) -> serde_json::Result<U>) -> Input<U> {
        Input(self.0.map(|outcome| parse(outcome?).map_err(|error| InputError::Invalid(error.to_string()))))
    }
}

/// Gives its message to an `await` of an [`Input`] or a `SamplingRequest`. Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "an answer from the client is not awaited: the handler is run again once it is there",
    label = "write `.or_rerun()?` in place of `.await`; a request for the model needs `.ask().or_rerun()?`"
)]
pub trait AwaitsInput {
    /// Shows that there is no impl.
    const NEVER: Infallible;
}

#[doc(hidden)]
impl<T: AwaitsInput> Future for Input<T> {
    type Output = Result<T, HandlerError>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        match T::NEVER {}
    }
}
