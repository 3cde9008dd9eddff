//! What happens to a host's servers.

use std::fmt;
use std::sync::Arc;

use mcp_typestate::Closed;
use mcp_typestate::negotiation::Drift;
use mcp_typestate_common::escape::Escaped;

/// A change of one of a host's servers. See [`Host::events`](crate::Host::events).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Event {
    /// The server's name in the config.
    pub server: String,
    /// What happened.
    pub kind: EventKind,
}

/// What happened to a server.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum EventKind {
    /// It has this status now.
    Status(Status),
    /// It differs from its lock in this way.
    Drift(Drift),
    /// The host offers other tools, prompts or resource templates of it than before.
    ListChanged,
}

/// Whether a server runs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Status {
    /// It is [lazy](crate::HostBuilder::lazy), and no call has needed it yet.
    Idle,
    /// It is being started. Calls wait for the outcome.
    Starting,
    /// It has been held against its lock, and takes calls.
    Ready,
    /// Its process or its connection has ended in this way, and another follows. Calls wait for that.
    Restarting(Closed),
    /// It could not be started. The host goes on trying, and offers none of its items meanwhile.
    Failed(Arc<dyn std::error::Error + Send + Sync>),
    /// It is in the config and not in the lock, and so is not started.
    NotLocked,
    /// The host has been closed.
    Closed,
}

/// The rest of a sentence that begins with the server's name.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Status::Idle => f.write_str("will be started at its first call"),
            Status::Starting => f.write_str("is starting"),
            Status::Ready => f.write_str("is ready"),
            Status::Restarting(closed) => write!(f, "is being started again: {closed}"),
            Status::Failed(cause) => write!(f, "could not be started: {cause}"),
            Status::NotLocked => f.write_str("is not in the lock, and so is not started"),
            Status::Closed => f.write_str("has been closed with its host"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server `{}`", Escaped::new(&self.server))?;
        match &self.kind {
            EventKind::Status(status) => write!(f, " {status}"),
            EventKind::Drift(drift) => f.write_str(" has drifted: ").and_then(|()| drift.fmt(f)),
            EventKind::ListChanged => f.write_str(" has a list that changed"),
        }
    }
}
