//! Replaces a child process that has ended with a new one, on the same connection.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::watch;

use super::child::ProcessTree;
use super::driver::Driver;
use super::link::{ClientEvents, closed_by_us};
use crate::connection::Peer;
use crate::error::{Closed, Error};

/// A step in the restart of a server's process. See [`Target::on_restart`](super::Target::on_restart).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum RestartEvent {
    /// The process has ended, and the calls that were in flight have failed.
    Exited(Closed),
    /// A new process could not be started, or negotiating with it failed. Another attempt follows.
    Failed(Arc<Error>),
    /// A new process runs, and has been negotiated with. It has none of the old one's state.
    Restarted,
}

pub(super) type Observer = Box<dyn Fn(RestartEvent) + Send + Sync>;

/// A command, with what is needed to start it again.
pub(super) struct Program {
    pub command: Command,
    pub restarts: bool,
    pub observer: Option<Observer>,
    /// The task of the process that was started last.
    pub driver: Option<Driver>,
}

/// Starts and stops the processes of one connection. It decides nothing: the client says when, and
/// negotiates with each.
pub(crate) struct Restarter {
    pub(super) program: Box<Program>,
    pub(super) peer: Arc<Peer>,
    /// The [`Link`](super::Link)'s signal, which each process's task gets a receiver of.
    pub(super) stop: watch::Sender<Option<Duration>>,
}

impl Restarter {
    /// From now on, the end of the process expires the session and leaves the connection open.
    pub(crate) fn enable(&self) {
        self.program.driver.iter().for_each(Driver::expect_restart);
    }

    /// Whether no process is there to take messages.
    pub(crate) fn has_exited(&self) -> bool {
        self.program.driver.as_ref().is_none_or(Driver::has_ended)
    }

    /// Ends the process if it still runs, and waits until all that it started is gone. Returns how it ended.
    pub(crate) async fn stop(&mut self) -> Option<Closed> {
        self.program.driver.take()?.stop().await
    }

    /// Starts a new process, after [`stop`](Self::stop). It is sent nothing that was queued for an earlier one.
    pub(crate) fn start(&mut self, client: impl ClientEvents) -> Result<(), Error> {
        // Subscribed before the check, so that `Link::close` either is seen here or waits for the process.
        let stopped = self.stop.subscribe();
        if stopped.borrow().is_some() {
            return Err(Error::Closed(closed_by_us()));
        }
        self.peer.forget_output();
        let (tree, stream) = ProcessTree::spawn(&mut self.program.command, &self.peer)?;
        self.peer.resume();
        self.program.driver = Some(Driver::spawn((Some(tree), stream), &self.peer, client, stopped, true));
        Ok(())
    }

    /// Writes `event` to the log, and gives it to the application.
    pub(crate) fn report(&self, event: RestartEvent) {
        tracing::warn!(target: "mcp_typestate::restart", "{event}");
        self.program.observer.iter().for_each(|observer| observer(event.clone()));
    }
}

impl fmt::Display for RestartEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RestartEvent::Exited(closed) => closed.fmt(f),
            RestartEvent::Failed(error) => write!(f, "the server could not be started again: {error}"),
            RestartEvent::Restarted => f.write_str("the server has been started again"),
        }
    }
}
