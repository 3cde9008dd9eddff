//! Why a call failed.

use std::collections::VecDeque;
use std::fmt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use crate::negotiation::{NegotiationError, Refusal, Unproven};
use crate::protocol::{CallToolResult, RpcError};
use crate::text::{Escaped, debug_as_display};

/// Why a call failed. The session goes on, unless this is [`Closed`](Error::Closed).
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gate refused the call, and nothing was sent.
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
    Http(crate::transport::HttpError),
    /// The connection has ended.
    #[error(transparent)]
    Closed(Closed),
}

impl Error {
    /// The gate's refusal, if that is what this is.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Error::Refused(refusal) => Some(refusal),
            _ => None,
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

/// How a connection ended.
#[derive(Clone)]
pub struct Closed(Arc<Ending>);

struct Ending {
    cause: String,
    exit_status: Option<ExitStatus>,
    output: Output,
}

/// What a peer wrote besides messages: the last lines of each kind.
#[derive(Debug, Clone, Default)]
pub(crate) struct Output {
    pub stderr: VecDeque<String>,
    pub skipped: VecDeque<String>,
    pub skipped_count: u64,
    /// Whether skipped output is only counted, because it may repeat our credentials.
    pub is_unquotable: bool,
}

impl Closed {
    pub(crate) fn new(cause: impl fmt::Display, exit_status: Option<ExitStatus>, output: Output) -> Self {
        Closed(Arc::new(Ending { cause: cause.to_string(), exit_status, output }))
    }

    /// How the server's process ended, if it was our child and ended by itself.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.0.exit_status
    }

    /// The last lines that the server's process wrote to its standard error, as it wrote them.
    pub fn stderr(&self) -> impl Iterator<Item = &str> {
        self.0.output.stderr.iter().map(String::as_str)
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.exit_status {
            Some(status) => write!(f, "the server's process ended ({status})")?,
            None => f.write_str(&self.0.cause)?,
        }
        write!(f, "{}", self.0.output)
    }
}

impl std::error::Error for Closed {}

debug_as_display!(Error, Closed);

impl Output {
    pub(crate) const MAX_LINES: usize = 20;
    pub(crate) const MAX_LINE_BYTES: usize = 1000;

    pub(crate) fn keep(lines: &mut VecDeque<String>, line: &[u8]) {
        if lines.len() == Output::MAX_LINES {
            lines.pop_front();
        }
        let line = line.get(..Output::MAX_LINE_BYTES).unwrap_or(line);
        lines.push_back(String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
    }
}

/// Nothing, or lines to append to a message.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, lines) in
            [("output that is not JSON-RPC", &self.skipped), ("standard error", &self.stderr)]
        {
            if !lines.is_empty() {
                write!(f, "\nits last lines of {title}:")?;
            }
            lines.iter().try_for_each(|line| write!(f, "\n  | {}", Escaped::long(line)))?;
        }
        Ok(())
    }
}
