//! Why the command fails, and with which status.

use std::fmt::{self, Display};
use std::process::ExitCode;

use mcp_typestate::client::ConnectError;
use mcp_typestate::{Error, LockError};

use crate::config::ConfigError;
use crate::{diagnostics, text};

pub type Outcome<T = ()> = Result<T, Failure>;

/// A message for standard error, and an exit status.
#[derive(Debug, Clone)]
pub struct Failure {
    pub status: Status,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// A refusal, or drift.
    Refused = 1,
    /// Bad usage, or a bad file.
    Usage = 2,
    /// The server or the transport failed.
    Peer = 3,
}

impl Failure {
    pub fn refused(message: impl Display) -> Self {
        Failure { status: Status::Refused, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Failure { status: Status::Usage, message: message.to_string() }
    }

    pub fn peer(message: impl Display) -> Self {
        Failure { status: Status::Peer, message: message.to_string() }
    }

    /// Replaces the library's message for HTTP 401, whose remedy is a method and not an option.
    fn unauthenticated(error: &Error) -> Option<Self> {
        matches!(error, Error::Http(error) if error.status() == Some(401)).then(|| {
            Failure::peer("authentication failed (HTTP 401)")
                .hint("Pass a valid token, with `--header 'Authorization: Bearer TOKEN'`.")
        })
    }

    /// Adds a line, which usually says what to do.
    pub fn hint(mut self, line: impl Display) -> Self {
        self.message = format!("{}\n{line}", self.message);
        self
    }

    /// Says which of a project's servers it is about.
    pub fn of_server(self, name: &str) -> Self {
        Failure { message: format!("{}: {}", text::escaped(name), self.message), ..self }
    }

    pub fn is_refusal(&self) -> bool {
        self.status == Status::Refused
    }

    /// Queues the message for standard error, which the caller then flushes.
    pub fn report(self) -> ExitCode {
        diagnostics::error(&self.message);
        ExitCode::from(self.status as u8)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Failure::usage(error)
    }
}

impl From<LockError> for Failure {
    fn from(error: LockError) -> Self {
        Failure::usage(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(_) | Error::Unproven(_) | Error::Negotiation(_) => Failure::refused(error),
            // The cause decides the exit status, and the message adds that the call may have run.
            Error::Interrupted(_) if error.refusal().is_some() => Failure::refused(error),
            Error::Interrupted(ref cause) if matches!(**cause, Error::Negotiation(_)) => {
                Failure::refused(error)
            }
            Error::InvalidCall(_) => Failure::usage(error),
            _ => Failure::unauthenticated(&error).unwrap_or_else(|| Failure::peer(error)),
        }
    }
}

impl From<&ConnectError> for Failure {
    fn from(error: &ConnectError) -> Self {
        let Error::Negotiation(_) = error.error() else {
            return Failure::unauthenticated(error.error()).unwrap_or_else(|| Failure::peer(error));
        };
        // A negotiation error with a `failure` in its record means that our own policy was malformed.
        if error.record().failure.is_some() {
            return Failure::usage(error);
        }
        // The library's own message is not used, because its advice is for a programmer.
        let missing: Vec<_> = error.missing().iter().map(ToString::to_string).collect();
        Failure::refused(format!("the server was refused: {}", missing.join("; ")))
    }
}
