//! Serves an endpoint on a socket of its own, for a program that has no other HTTP to serve.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::HttpService;
use super::answer::Rejection;
use crate::Server;

/// Connections that wait to be accepted. The usual 128 make a crowd of clients wait for seconds.
const BACKLOG: u32 = 4096;
/// How long a connection may go without a whole request head. It is above the 90 s for which common
/// clients keep an idle connection, so that they do not send on one that we are closing.
const IDLE: Duration = Duration::from_secs(120);
/// Connections beyond the limit on requests: those that are idle, or are being refused.
const SPARE_CONNECTIONS: usize = 1024;

impl Server {
    /// Serves at `http://127.0.0.1:{port}/mcp` until this future is dropped. [`http`](Self::http)
    /// has the other ways to serve, with settings and a graceful shutdown.
    ///
    /// # Errors
    ///
    /// If the port cannot be had.
    pub async fn serve_http(&self, port: u16) -> io::Result<()> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listener = bind(address)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))?;
        self.http().serve(listener).await;
        Ok(())
    }
}

impl HttpService {
    /// Serves HTTP/1.1 at the path `/mcp`, until a [`shutdown`](Self::shutdown) of a clone is done.
    /// Dropping this future closes every connection.
    pub async fn serve(self, listener: TcpListener) {
        let most = self.settings.limits.requests.saturating_add(SPARE_CONNECTIONS);
        let (mut connections, mut closing) = (JoinSet::new(), pin!(self.endpoint.admissions.closing()));
        loop {
            tokio::select! {
                () = &mut closing => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < most => match accepted {
                    Ok((socket, _)) => _ = connections.spawn(self.clone().serve_connection(socket)),
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                    // Mostly the process is out of descriptors, until some connection ends.
                    Err(error) => {
                        tracing::warn!(%error, "a connection could not be accepted");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        drop(listener);
        // One grace is the handlers', and the next is for their last bytes.
        let grace = self.endpoint.core.settings.limits.shutdown_grace.saturating_mul(2);
        _ = timeout(grace, async { while connections.join_next().await.is_some() {} }).await;
    }

    async fn serve_connection(self, socket: TcpStream) {
        // Without this, each event of a stream would wait for the last one's acknowledgement.
        _ = socket.set_nodelay(true);
        let service = service_fn(|request: Request<Incoming>| {
            let service = &self;
            Box::pin(async move {
                Ok::<_, Infallible>(match request.uri().path() {
                    "/mcp" | "/mcp/" => service.respond(request).await,
                    _ => {
                        Rejection::new(StatusCode::NOT_FOUND, "the MCP endpoint is at `/mcp`").into_response()
                    }
                })
            })
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), service));
        // A connection's error is its client's: it went away, or does not speak HTTP.
        tokio::select! {
            biased;
            _ = &mut connection => return,
            () = self.endpoint.admissions.closing() => connection.as_mut().graceful_shutdown(),
        }
        _ = connection.await;
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // On Windows this would let another process take the port over.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
