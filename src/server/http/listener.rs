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
use super::response::Rejection;
use super::write_timeout::WriteTimeout;

/// How many connections may wait to be accepted. With the usual 128, a burst of clients waits for seconds.
const BACKLOG: u32 = 4096;
/// How long a connection may go without a whole request head. It is above the 90 s for which common
/// clients keep an idle connection, so that they do not send on one that we are closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// Connections beyond the limit on requests: those that are idle, or are being refused.
const SPARE_CONNECTIONS: usize = 1024;

/// Serves each connection on a task of its own, until the endpoint has shut down.
pub(super) async fn accept_connections(service: HttpService, listener: TcpListener) {
    let max = service.settings.limits.requests.saturating_add(SPARE_CONNECTIONS);
    let (mut connections, mut closing) =
        (JoinSet::new(), pin!(service.endpoint.admissions.wait_for_shutdown()));
    loop {
        tokio::select! {
            () = &mut closing => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < max => match accepted {
                Ok((socket, _)) => _ = connections.spawn(serve_connection(service.clone(), socket)),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Usually the process is out of file descriptors, which lasts until a connection ends.
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    // Handlers have one grace period to finish, and connections a second one to write the replies.
    let grace = service.endpoint.server.config.settings.limits.shutdown_grace.saturating_mul(2);
    _ = timeout(grace, async { while connections.join_next().await.is_some() {} }).await;
}

async fn serve_connection(service: HttpService, socket: TcpStream) {
    // With Nagle's algorithm, each event of a stream would wait for the previous one to be acknowledged.
    _ = socket.set_nodelay(true);
    let socket = WriteTimeout::new(socket, service.settings.limits.stall_timeout);
    let respond = service_fn(|request: Request<Incoming>| {
        let service = &service;
        Box::pin(async move {
            Ok::<_, Infallible>(match request.uri().path() {
                "/mcp" | "/mcp/" => service.respond(request).await,
                _ => Rejection::new(StatusCode::NOT_FOUND, "the MCP endpoint is at `/mcp`").into_response(),
            })
        })
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), respond));
    // A connection's error is ignored: it means that the client went away, or does not speak HTTP.
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = service.endpoint.admissions.wait_for_shutdown() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}

pub(crate) fn bind_loopback(port: u16) -> io::Result<TcpListener> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    bind(address)
        .map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // On Windows, `SO_REUSEADDR` would let another process take over the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
