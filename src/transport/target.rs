//! What a client connects to, and the task that moves the messages of a byte stream.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use super::Stream;
use super::child::ProcessTree;
#[cfg(feature = "http-client")]
use super::http::client::{self as http, Endpoint, Http};
use super::lines::{read_lines, write_lines};
use super::link::{ClientEvents, CloseOnDrop, Link, TransportInfo, closed_by_us};
use crate::connection::{MessageHandler, Peer};
use crate::error::{Closed, Error};
use crate::sync::lock;

/// After a connection has broken, how long we wait for each of: the rest of the server's output, its
/// exit status, and the rest of its standard error.
const FINAL_OUTPUT_TIMEOUT: Duration = Duration::from_millis(500);

/// A server to connect to: a [`Stream`], a `Command` of the standard library or of tokio, or an `Http`.
///
/// A command is started with its three standard streams piped, in a process group of its own (a job
/// object on Windows). The whole group is ended when the client is closed or dropped, or the
/// handshake fails. Its standard error goes to `tracing`, at `DEBUG` with the target
/// `mcp_typestate::stderr`. It cannot prompt on the terminal. On Windows, a name such as `npx` also
/// finds `npx.cmd`; `docs/platforms.md` has the details.
pub struct Target(Kind);

enum Kind {
    /// `None` once it has been opened, since a stream can be used only once.
    Stream(Option<Stream>),
    Command(Box<tokio::process::Command>),
    #[cfg(feature = "http-client")]
    Http(Box<Http>),
}

impl Target {
    /// Starts the server if it is a command, and spawns the task that moves the messages.
    pub(crate) fn open(&mut self, peer: &Arc<Peer>, client: impl ClientEvents) -> Result<Link, Error> {
        let (link, stopped) = Link::new(peer);
        let (tree, stream) = match &mut self.0 {
            Kind::Stream(stream) => (None, stream.take().ok_or_else(|| Error::Closed(closed_by_us()))?),
            Kind::Command(command) => {
                ProcessTree::spawn(command, peer).map(|(tree, stream)| (Some(tree), stream))?
            }
            #[cfg(feature = "http-client")]
            Kind::Http(server) => {
                tokio::spawn(http::drive(
                    Endpoint::new(server)?,
                    Arc::clone(peer),
                    Box::new(client),
                    stopped,
                ));
                return Ok(link);
            }
        };
        tokio::spawn(drive(stream, tree, Arc::clone(peer), client, stopped));
        Ok(link)
    }

    pub(crate) fn info(&self) -> TransportInfo {
        match &self.0 {
            #[cfg(feature = "http-client")]
            Kind::Http(server) => TransportInfo::Http { has_token_source: server.has_token_source() },
            _ => TransportInfo::Stream,
        }
    }

    /// A hash of the command, by which the same server is recognized later. `None` for other targets.
    pub(crate) fn identity(&self) -> Option<u64> {
        let Kind::Command(command) = &self.0 else { return None };
        let (command, mut hasher) = (command.as_std(), DefaultHasher::new());
        let (arguments, variables): (Vec<_>, Vec<_>) =
            (command.get_args().collect(), command.get_envs().collect());
        (command.get_program(), arguments, variables, command.get_current_dir()).hash(&mut hasher);
        Some(hasher.finish())
    }
}

/// Moves the messages of a byte stream until either side ends it, and then ends the child process.
async fn drive(
    stream: Stream,
    mut tree: Option<ProcessTree>,
    peer: Arc<Peer>,
    client: impl MessageHandler,
    mut stopped: watch::Receiver<Option<Duration>>,
) {
    let _closer = CloseOnDrop(&peer, &client);
    let mut reading = pin!(read_lines(stream.reader, &peer, &client));
    let mut writing = Box::pin(write_lines(stream.writer, &peer.outbox));
    let halted = async {
        match &mut tree {
            Some(tree) => tree.halted().await,
            None => std::future::pending().await,
        }
    };
    let (mut read, mut written) = (None, None);
    tokio::select! {
        biased;
        _ = stopped.changed() => {}
        outcome = &mut writing => written = Some(outcome),
        () = halted => {}
        // Reading is polled last, so that a flood of input cannot starve the other branches.
        outcome = &mut reading => read = Some(outcome),
    }

    let stop = *stopped.borrow();
    if let Some(exit_timeout) = stop {
        if written.is_none() {
            let _ = timeout(exit_timeout, &mut writing).await;
        }
    } else {
        // Replies may still be in the pipe. The wait is limited because a descendant of the server
        // may hold the pipe open.
        if read.is_none() {
            read = timeout(FINAL_OUTPUT_TIMEOUT, &mut reading).await.ok();
        }
        let status = match &mut tree {
            Some(tree) => tree.wait_for_status_and_stderr(FINAL_OUTPUT_TIMEOUT).await,
            None => None,
        };
        let cause = match (&read, &written) {
            _ if tree.as_ref().is_some_and(ProcessTree::needs_terminal) => Closed::NEEDS_TERMINAL.to_owned(),
            (Some(Err(error)), _) | (None, Some(Err(error))) => {
                format!("the connection to the server failed: {error}")
            }
            _ => "the server closed the connection".to_owned(),
        };
        let output = lock(&peer.output).clone();
        peer.close(Closed::with_output(cause, status, output));
    }
    client.closed();
    drop(writing);

    if let Some(tree) = tree {
        let grace = peer.limits.shutdown_grace;
        let mut shutting_down = pin!(tree.shut_down(stop.unwrap_or(Duration::ZERO), grace));
        // Keep reading the server's output, so that a full pipe cannot stop it from exiting.
        tokio::select! {
            () = &mut shutting_down => {}
            _ = &mut reading, if read.is_none() => shutting_down.await,
        }
    }
}

impl From<Stream> for Target {
    fn from(stream: Stream) -> Self {
        Target(Kind::Stream(Some(stream)))
    }
}

#[cfg(feature = "http-client")]
impl From<Http> for Target {
    fn from(server: Http) -> Self {
        Target(Kind::Http(Box::new(server)))
    }
}

impl From<tokio::process::Command> for Target {
    fn from(mut command: tokio::process::Command) -> Self {
        ProcessTree::configure(&mut command);
        Target(Kind::Command(Box::new(command)))
    }
}

impl From<std::process::Command> for Target {
    fn from(command: std::process::Command) -> Self {
        tokio::process::Command::from(command).into()
    }
}

/// For `Command::new("server").arg("--stdio")`, which gives a reference. The command is taken, and
/// one with the same program and nothing else is left in its place.
impl From<&mut std::process::Command> for Target {
    fn from(command: &mut std::process::Command) -> Self {
        let bare = std::process::Command::new(command.get_program());
        std::mem::replace(command, bare).into()
    }
}

/// As for the standard library's `&mut Command`.
impl From<&mut tokio::process::Command> for Target {
    fn from(command: &mut tokio::process::Command) -> Self {
        command.as_std_mut().into()
    }
}

/// Leaves out a command's arguments and environment, which may hold secrets.
impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Stream(_) => f.write_str("Target::Stream"),
            #[cfg(feature = "http-client")]
            Kind::Http(server) => server.fmt(f),
            Kind::Command(command) => {
                f.debug_tuple("Target::Command").field(&command.as_std().get_program()).finish()
            }
        }
    }
}
