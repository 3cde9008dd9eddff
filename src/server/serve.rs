//! A server that has been built, and the ways to serve it.

use std::fmt;
use std::io;
use std::sync::Arc;

#[cfg(feature = "http-server")]
use super::http::{HttpService, bind_loopback};
use super::request::TransportInfo;
use super::session::{Router, Session};
use super::state::ServerState;
use crate::transport::{Stream, pair};

/// A set of handlers that can serve any number of clients, each at its own revision.
///
/// It is cheap to clone.
#[derive(Clone)]
pub struct Server {
    state: Arc<ServerState>,
}

impl Server {
    pub(super) fn new(state: ServerState) -> Self {
        Server { state: Arc::new(state) }
    }

    /// Serves one client, until it closes the connection and its running requests have answered.
    /// Dropping this future cancels them.
    ///
    /// # Errors
    ///
    /// If reading or writing fails for another reason than the client going away.
    pub async fn serve(&self, stream: Stream) -> io::Result<()> {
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
