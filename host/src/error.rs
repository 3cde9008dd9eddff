//! Why a host could not do something.

use std::fmt;

use mcp_typestate::Error;
use mcp_typestate::negotiation::Reason;
use mcp_typestate_common::escape::Escaped;

use crate::events::Status;

/// Why a host could not connect, or could not make a call.
///
/// Its text is for people, and may quote a server's standard error or an unapproved description. Give a
/// model [`for_model`](Self::for_model).
#[non_exhaustive]
pub enum HostError {
    /// The host has no server of this name.
    UnknownServer(String),
    /// No approved tool or prompt has this name, or a [restriction](crate::Host::restrict) leaves it out.
    UnknownName(String),
    /// These servers are needed and do not run, each for the reason in its status. Nothing was sent.
    NotRunning(Vec<(String, Status)>),
    /// The call failed in a server's client.
    Client {
        /// The server's name.
        server: String,
        /// What went wrong.
        error: Error,
    },
    /// A restricted host was asked to replace the lock.
    Restricted,
    /// The tools of these two servers would have the same names.
    SamePrefix(String, String),
    /// A proxy was given the lock of one server where it needs a project's.
    WrongKindOfLock,
}

impl HostError {
    /// Whether a server may have acted on the call. If not, it is safe to make the call again.
    pub fn may_have_run(&self) -> bool {
        matches!(self, HostError::Client { error, .. } if error.may_have_run())
    }

    /// What a model may be told: what went wrong, and whether the call may have run. Of a server's own words
    /// it has only the error with which the server answered the call.
    pub fn for_model(&self) -> String {
        let cause = match self {
            HostError::Client { error, .. } => cause_for_model(error),
            HostError::NotRunning(_) => "the server is not running".to_owned(),
            _ => self.to_string(),
        };
        match self {
            HostError::Client { error: Error::Rpc(_), .. } => cause,
            _ if self.may_have_run() => format!("{cause}; the call may have run"),
            _ => format!("{cause}; the call has not run"),
        }
    }
}

/// How the gate begins its refusal of a plain call to such a tool.
const TASK_ONLY: &str = "it runs only as a task";

fn cause_for_model(error: &Error) -> String {
    match error {
        Error::Rpc(answer) | Error::NotImplemented { answer, .. } => answer.to_string(),
        Error::Interrupted(cause) => cause_for_model(cause),
        // Its text would quote the change.
        Error::Refused(refusal) if refusal.reason == Reason::ChangedSinceApproval => {
            format!("the {} has changed since it was approved, and is withheld", refusal.kind)
        }
        Error::Refused(refusal) if refusal.detail.as_ref().is_some_and(|it| it.starts_with(TASK_ONLY)) => {
            "the tool runs only as a task, which this host does not start".to_owned()
        }
        // The server may have chosen the name of the method or the capability that was refused.
        Error::Refused(refusal) => format!("the {} is {}", refusal.kind, refusal.reason),
        Error::InvalidCall(cause) => Escaped::long(cause).to_string(),
        Error::InputFailed(_) => "the server asked a question, which could not be answered".to_owned(),
        Error::Timeout { after, .. } => format!("the server did not answer within {after:?}"),
        Error::Closed(_) => "the server ended before it answered".to_owned(),
        Error::InvalidReply(_) | Error::LimitExceeded { .. } => {
            "the server's answer is not usable".to_owned()
        }
        _ => "the server is unavailable".to_owned(),
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            HostError::UnknownServer(name) => {
                write!(f, "there is no server `{}`; use a name from the config", Escaped::new(name))
            }
            HostError::UnknownName(name) => {
                write!(f, "no tool or prompt on offer is called `{}`", Escaped::new(name))
            }
            HostError::NotRunning(servers) => servers.iter().enumerate().try_for_each(|(index, server)| {
                let separator = if index == 0 { "" } else { "\n" };
                write!(f, "{separator}the server `{}` {}", Escaped::new(&server.0), server.1)
            }),
            HostError::Client { server, error } => {
                write!(f, "at the server `{}`, {error}", Escaped::new(server))
            }
            HostError::Restricted => {
                f.write_str("a restricted host cannot replace the lock; use the host that it was made from")
            }
            HostError::WrongKindOfLock => {
                f.write_str("the lock of one server cannot stand in for a project's; lock the whole config")
            }
            HostError::SamePrefix(one, other) => {
                let (one, other) = (Escaped::new(one), Escaped::new(other));
                write!(
                    f,
                    "the servers `{one}` and `{other}` would give their tools the same names; rename one"
                )
            }
        }
    }
}

/// As `Display`, since an error that `main` returns is printed with `Debug`.
impl fmt::Debug for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for HostError {}
