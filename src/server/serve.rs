//! A server that has been built, the ways to serve it, and its lock.

use std::fmt;
use std::io;
#[cfg(feature = "contract")]
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "contract")]
use super::consumers::{self, ConsumerError};
#[cfg(feature = "http-server")]
use super::http::{HttpService, bind_loopback};
use super::request::TransportInfo;
use super::session::{Router, Session};
use super::state::ServerState;
use super::survey::Survey;
use crate::Lock;
#[cfg(feature = "contract")]
use crate::LockError;
use crate::negotiation::Drift;
use crate::transport::{Stream, pair};

/// A set of handlers that can serve any number of clients, each at its own revision.
///
/// It is cheap to clone.
///
/// ```no_run
/// use mcp_typestate::server::{Context, NoArguments, Server};
/// use mcp_typestate::transport::Stream;
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let greet = |_: Context, _: NoArguments| async { Ok("Hello") };
/// let server = Server::builder("greeter", "1.0").tool("greet", "Says hello.", greet).build()?;
/// // In a test, connect a client to `server.in_memory()` instead.
/// server.serve(Stream::stdio()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Server {
    state: Arc<ServerState>,
}

impl Server {
    pub(super) fn from_state(state: ServerState) -> Self {
        Server { state: Arc::new(state) }
    }

    /// Serves one client, until it closes the connection and its running requests have answered.
    /// Dropping this future cancels them.
    ///
    /// # Errors
    ///
    /// If reading or writing fails for another reason than the client going away.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub async fn serve(&self, stream: Stream) -> io::Result<()> { // such as `Stream::stdio()`
        self.serve_from(TransportInfo::default(), stream).await
    }

    /// As [`serve`](Self::serve), for a client that you have authenticated as `caller`. Handlers can
    /// read the name, and a request that takes several rounds cannot be continued under another.
    ///
    /// # Errors
    ///
    /// As for [`serve`](Self::serve).
    pub async fn serve_as(&self, caller: impl Into<String>, stream: Stream) -> io::Result<()> {
        self.serve_from(TransportInfo::with_caller(caller.into()), stream).await
    }

    /// Serves one client on a task of its own, and returns the client's end of the connection.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn in_memory(&self) -> Stream {
        let ((ours, theirs), server) = (pair(), self.clone());
        tokio::spawn(async move { server.serve(ours).await });
        theirs
    }

    /// This server as an HTTP endpoint, to mount in axum or to [serve](HttpService::serve) by itself.
    #[cfg(feature = "http-server")]
    pub fn http(&self) -> HttpService {
        HttpService::new(&self.state)
    }

    /// Serves at `http://127.0.0.1:{port}/mcp` until this future is dropped. [`http`](Self::http)
    /// has the other ways to serve, with settings and a graceful shutdown.
    ///
    /// # Errors
    ///
    /// If the port cannot be bound.
    #[cfg(feature = "http-server")]
    pub async fn serve_http(&self, port: u16) -> io::Result<()> {
        let listener = bind_loopback(port)?;
        self.http().serve(listener).await;
        Ok(())
    }

    /// A lock that approves all that this server offers now, in its newest revision. The lock's client
    /// declares all that the handlers need.
    pub fn lock(&self) -> Lock {
        Survey::own_lock(&self.state, None)
    }

    /// Writes [`lock`](Self::lock) to a file, unless the file is up to date.
    ///
    /// An existing file keeps its revision if the server speaks it, its settings, and its order of
    /// arguments. What it declined becomes approved.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or exists and is not a lock. It is then as it was.
    #[cfg(feature = "contract")]
    pub fn write_lock(&self, path: impl AsRef<Path>) -> Result<(), LockError> {
        let path = path.as_ref();
        let is_absent = matches!(path.try_exists(), Ok(false));
        let old = if is_absent { None } else { Some(Lock::read(path)?) };
        let new = Survey::own_lock(&self.state, old.as_ref());
        if old.as_ref() == Some(&new) { Ok(()) } else { new.write(path) }
    }

    /// How this server differs from `lock`, as [`Lock::drift`] gives it to that lock's client.
    pub fn drift(&self, lock: &Lock) -> Vec<Drift> {
        lock.drift(&Survey::for_lock(&self.state, lock).record)
    }

    /// Checks that the client of each `*.lock` file in `folder` can still use all that its lock approves.
    /// What is new breaks no client, and neither does a change that its lock accepts. Of a
    /// [project's lock](crate::ProjectLock), the entry with this server's name is used.
    ///
    /// # Errors
    ///
    /// If one would break, or the folder has no lock, or a file in it cannot be read as one.
    #[cfg(feature = "contract")]
    pub fn check_consumers(&self, folder: impl AsRef<Path>) -> Result<(), ConsumerError> {
        consumers::check(&self.state, folder.as_ref())
    }

    async fn serve_from(&self, transport: TransportInfo, stream: Stream) -> io::Result<()> {
        let session = Session::for_connection(&self.state);
        stream.serve(&session.peer, &Router::new(&session, transport, &session.peer.outbox)).await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = &self.state.config.settings;
        f.debug_struct("Server")
            .field("name", &settings.info.name)
            .field("advertises", &settings.advertised)
            .finish_non_exhaustive()
    }
}
