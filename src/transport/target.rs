//! What a client connects to.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::Stream;
use super::child::ProcessTree;
use super::driver::Driver;
#[cfg(feature = "http-client")]
use super::http::client::{self as http, Endpoint, Http};
use super::link::{ClientEvents, Link, TransportInfo, closed_by_us};
use super::restart::{Program, RestartEvent, Restarter};
use crate::connection::Peer;
use crate::error::Error;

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
    Command(Box<Program>),
    #[cfg(feature = "http-client")]
    Http(Box<Http>),
}

impl Target {
    /// Starts a command again whenever its process ends, once the client has connected. For other
    /// targets this does nothing.
    ///
    /// The calls that were in flight fail with [`Error::Closed`], for which [`Error::may_have_run`]
    /// holds, and are never sent again. Later calls wait until the new process has been negotiated with
    /// and its lists have been held against the policy. If that fails they get [`Error::Unavailable`],
    /// and the client goes on trying, with a growing pause. `docs/platforms.md` has the details.
    ///
    /// ```no_run
    /// # use mcp_typestate::{Client, Policy, caps::Tools, transport::Target};
    /// # async fn run() -> Result<(), mcp_typestate::Error> {
    /// let server = Target::from(std::process::Command::new("notes_server")).restart_on_exit();
    /// let builder = Client::builder("indexer", "1.0").policy(Policy::allow_tools(["search"]));
    /// let client = builder.connect::<Tools>(server).await?;
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn restart_on_exit(mut self) -> Self {
        if let Kind::Command(program) = &mut self.0 {
            program.restarts = true;
        }
        self
    }

    /// As [`restart_on_exit`](Self::restart_on_exit), and tells `observer` of each step. It runs on the
    /// task that restarts the server, and must not block.
    #[must_use]
    pub fn on_restart(mut self, observer: impl Fn(RestartEvent) + Send + Sync + 'static) -> Self {
        if let Kind::Command(program) = &mut self.0 {
            program.observer = Some(Box::new(observer));
        }
        self.restart_on_exit()
    }

    /// Starts the server if it is a command, and spawns the task that moves the messages.
    pub(crate) fn open(&mut self, peer: &Arc<Peer>, client: impl ClientEvents) -> Result<Link, Error> {
        let (link, stopped) = Link::new(peer);
        match &mut self.0 {
            Kind::Stream(stream) => {
                let stream = stream.take().ok_or_else(|| Error::Closed(closed_by_us()))?;
                Driver::spawn((None, stream), peer, client, stopped, false);
            }
            Kind::Command(program) => {
                let (tree, stream) = ProcessTree::spawn(&mut program.command, peer)?;
                program.driver = Some(Driver::spawn((Some(tree), stream), peer, client, stopped, false));
            }
            #[cfg(feature = "http-client")]
            Kind::Http(server) => {
                tokio::spawn(http::drive(
                    Endpoint::new(server)?,
                    Arc::clone(peer),
                    Box::new(client),
                    stopped,
                ));
            }
        }
        Ok(link)
    }

    /// `None` unless this is a command that is to be started again. `link` is from the last [`open`](Self::open).
    pub(crate) fn into_restarter(self, link: &Link) -> Option<Restarter> {
        match self.0 {
            Kind::Command(program) if program.restarts => {
                Some(Restarter { program, peer: Arc::clone(&link.peer), stop: link.stop.clone() })
            }
            _ => None,
        }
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
        let Kind::Command(program) = &self.0 else { return None };
        let (command, mut hasher) = (program.command.as_std(), DefaultHasher::new());
        let (arguments, variables): (Vec<_>, Vec<_>) =
            (command.get_args().collect(), command.get_envs().collect());
        (command.get_program(), arguments, variables, command.get_current_dir()).hash(&mut hasher);
        Some(hasher.finish())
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
        Target(Kind::Command(Box::new(Program { command, restarts: false, observer: None, driver: None })))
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
            Kind::Command(program) => {
                f.debug_tuple("Target::Command").field(&program.command.as_std().get_program()).finish()
            }
        }
    }
}
