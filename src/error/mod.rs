//! The library's one error type for calls, and the types inside it.

mod closed;
#[cfg(feature = "http-client")]
mod http;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use closed::Closed;
pub(crate) use closed::PeerOutput;
#[cfg(feature = "http-client")]
pub use http::{Challenge, HttpError};
#[cfg(feature = "http-client")]
pub(crate) use http::{HttpFailure, is_rejection, root_cause};

use crate::negotiation::{NegotiationError, Refusal, Unproven};
use crate::protocol::{CallToolResult, RpcError};
use crate::text::{Escaped, debug_as_display};

/// Why a call failed. The session goes on, unless this is [`Closed`](Error::Closed) and the server is
/// not started again.
///
/// [`may_have_run`](Error::may_have_run) says whether it is safe to make the call again.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gate refused the call, and it had no effect at the server.
    #[error(transparent)]
    Refused(Box<Refusal>),
    /// Something that was asked for with `try_with` or the like is not effective.
    #[error(transparent)]
    Unproven(#[from] Unproven),
    /// The peer as a whole is not acceptable.
    #[error(transparent)]
    Negotiation(#[from] NegotiationError),
    /// The peer answered with an error.
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// The peer advertised a capability, and then answered one of its methods with "method not found".
    #[error(
        "the peer advertised `{capability}`, but answered `{method}` as if it did not implement it: {answer}"
    )]
    #[non_exhaustive]
    NotImplemented {
        /// The method.
        method: &'static str,
        /// The capability that it belongs to.
        capability: &'static str,
        /// The peer's answer.
        answer: RpcError,
    },
    /// A contract's tool reported that it failed.
    #[error("the tool failed: {}", Escaped::long(&.0.text()))]
    ToolFailed(Box<CallToolResult>),
    /// The server asked for input in the course of the call, and our handler gave this error.
    #[error("the server asked for input, and our handler refused: {0}")]
    InputFailed(RpcError),
    /// The task was cancelled before it ended.
    #[error("the task was cancelled")]
    TaskCancelled,
    /// No answer came in time. The request has been cancelled, but may have taken effect.
    #[error(
        "`{}` got no answer within {after:?}; check the peer, or set a longer timeout",
        Escaped::new(method)
    )]
    #[non_exhaustive]
    Timeout {
        /// The method.
        method: String,
        /// How long we waited.
        after: Duration,
    },
    /// The peer's answer breaks the protocol.
    #[error("the peer's answer is not usable: {}", Escaped::long(.0))]
    InvalidReply(String),
    /// What was passed to the call cannot be sent.
    #[error("the call was not sent: {}", Escaped::long(.0))]
    InvalidCall(String),
    /// The peer went past one of the [`Limits`](crate::Limits).
    #[error(
        "the peer went past the limit of {most} on `{limit}`; if that is expected, raise `Limits::{limit}`"
    )]
    #[non_exhaustive]
    LimitExceeded {
        /// The name of the field.
        limit: &'static str,
        /// Its value.
        most: usize,
    },
    /// The server's program could not be started.
    #[error("`{}` could not be started: {cause}; check the command and its folder", Escaped::new(program))]
    #[non_exhaustive]
    Spawn {
        /// The program.
        program: String,
        /// What the system said.
        #[source]
        cause: std::io::Error,
    },
    /// The request failed at the level of HTTP.
    #[cfg(feature = "http-client")]
    #[error(transparent)]
    Http(HttpError),
    /// The server had to be started or negotiated with again, and that failed for this reason. The call
    /// was not sent, and a later one may succeed.
    #[error("the call was not sent, because the server is unavailable: {0}")]
    Unavailable(Arc<Error>),
    /// The connection has ended, or the process that had the call has.
    #[error(transparent)]
    Closed(Closed),
    /// The server may have acted on the call, which then could not go on for this reason. For example,
    /// it asked for input that the policy does not allow.
    #[error("{0}; the server had already received the call, and may have acted on it")]
    Interrupted(Box<Error>),
}

/// A transport's sign that the server rejected a request without running it.
pub(crate) enum RetryHint {
    /// The server no longer keeps to the negotiation.
    Expired,
    /// The answer looks like that of an expired session, but could also be about the request itself.
    MaybeExpired,
    /// The headers do not mirror the arguments as the server expects.
    WrongHeaders(RpcError),
}

impl Error {
    /// The gate's refusal, if that is why the call failed or was [`Interrupted`](Error::Interrupted).
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Error::Refused(refusal) => Some(refusal),
            Error::Interrupted(cause) => cause.refusal(),
            _ => None,
        }
    }

    /// Whether the server may have acted on the call. If not, it is safe to make the call again.
    ///
    /// A request that only lists, pings or discovers has no effect, so it does not count as acting.
    pub fn may_have_run(&self) -> bool {
        match self {
            Error::Refused(_) | Error::Unproven(_) | Error::Negotiation(_) => false,
            Error::InvalidCall(_) | Error::Spawn { .. } | Error::Unavailable(_) => false,
            #[cfg(feature = "http-client")]
            Error::Http(error) => error.may_have_run(),
            _ => true,
        }
    }

    /// What the transport has learned that may let the request be sent again.
    pub(crate) fn retry_hint(&self) -> Option<RetryHint> {
        match self {
            #[cfg(feature = "http-client")]
            Error::Http(error) => error.retry_hint(),
            _ => None,
        }
    }

    /// Whether an HTTP server failed the request in one of the ways that servers reject an unknown method.
    pub(crate) fn may_mean_unknown_method(&self) -> bool {
        match self {
            #[cfg(feature = "http-client")]
            Error::Http(error) => error.may_mean_unknown_method(),
            _ => false,
        }
    }

    /// Whether the server could not be reached, or was busy, so that the request may succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            #[cfg(feature = "http-client")]
            Error::Http(error) => error.status().is_none() || !error.may_mean_unknown_method(),
            _ => false,
        }
    }

    /// Whether the connection failed, so that the server gave no answer at all.
    pub(crate) fn is_unanswered(&self) -> bool {
        match self {
            #[cfg(feature = "http-client")]
            Error::Http(error) => error.status().is_none(),
            _ => matches!(self, Error::Closed(_)),
        }
    }

    /// Why connecting failed, for the record. It never quotes the server, whose text may hold a secret.
    pub(crate) fn summary(&self) -> String {
        match self {
            Error::Closed(closed) => match closed.exit_status() {
                Some(status) => format!("the server's process ended ({status})"),
                None => "the connection ended".to_owned(),
            },
            Error::Spawn { cause, .. } => format!("the server could not be started: {cause}"),
            Error::Rpc(error) => format!("the server answered with error {}", error.code),
            Error::Timeout { .. } | Error::LimitExceeded { .. } => self.to_string(),
            #[cfg(feature = "http-client")]
            Error::Http(error) => match error.status() {
                Some(status) => format!("the server answered HTTP {status}"),
                None => "the server gave no answer over HTTP".to_owned(),
            },
            _ => "the server's answer was not usable".to_owned(),
        }
    }

    pub(crate) fn invalid_reply(cause: impl fmt::Display) -> Self {
        Error::InvalidReply(cause.to_string())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Error::Refused(Box::new(refusal))
    }
}

debug_as_display!(Error);
