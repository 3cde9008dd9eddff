//! The listener, on real connections over loopback.

use std::net::SocketAddr;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Barrier;
use tokio::task::{JoinHandle, JoinSet};

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Session, text_of, tool};

struct Connection(BufReader<TcpStream>);

impl Connection {
    async fn open(address: SocketAddr) -> Self {
        let socket =
            TcpStream::connect(address).await.expect("a connection; `ulimit -n` must be above 2,100");
        Connection(BufReader::new(socket))
    }

    async fn write(&mut self, ask: Ask) {
        self.try_write(ask).await.unwrap();
    }

    async fn try_write(&mut self, Ask(request): Ask) -> std::io::Result<()> {
        let mut text = format!("{} {} HTTP/1.1\r\n", request.method(), request.uri());
        for (name, value) in request.headers() {
            text += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        text += &format!("content-length: {}\r\n\r\n{}", request.body().len(), request.body());
        self.0.write_all(text.as_bytes()).await
    }

    /// The head of the next response.
    async fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).await.unwrap(), 0, "the connection ended after `{head}`");
        }
        head
    }

    async fn ask(&mut self, ask: Ask) -> (String, Value) {
        self.write(ask).await;
        let head = self.head().await;
        let mut body = vec![0; header(&head, "content-length").parse().unwrap()];
        self.0.read_exact(&mut body).await.unwrap();
        (head, serde_json::from_slice(&body).unwrap())
    }
}

fn header<'a>(head: &'a str, name: &str) -> &'a str {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).expect(head)
}

async fn listen(fixture: &Fixture) -> (SocketAddr, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    (listener.local_addr().unwrap(), tokio::spawn(fixture.service.clone().serve(listener)))
}

/// Clients of both eras, all connected before any calls.
async fn crowd(clients: usize) {
    let (address, _server) = listen(&Fixture::new()).await;
    let (all_connected, mut tasks) = (Arc::new(Barrier::new(clients)), JoinSet::new());
    for client in 0..clients {
        let (mut connection, all_connected) = (Connection::open(address).await, Arc::clone(&all_connected));
        let mut session = None;
        if client % 2 == 0 {
            let (head, _) = connection.ask(Ask::initialize(HANDSHAKE)).await;
            session = Some(Session(header(&head, "mcp-session-id").to_owned()));
        }
        tasks.spawn(async move {
            all_connected.wait().await;
            for call in 0..5 {
                let text = format!("{client}.{call}");
                let ask = match &session {
                    Some(session) => session.call(tool("echo", json!({"text": text}))),
                    None => Ask::call("echo", json!({"text": text})),
                };
                assert_eq!(text_of(&connection.ask(ask).await.1), text);
            }
        });
    }
    assert_eq!(tasks.join_all().await.len(), clients);
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_clients_at_once_lose_no_reply() {
    crowd(50).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs `ulimit -n` above 2,100"]
async fn a_thousand_clients_at_once_lose_no_reply() {
    crowd(1000).await;
}

#[tokio::test]
async fn closing_the_socket_cancels_a_stateless_request() {
    let fixture = Fixture::new();
    let mut connection = Connection::open(listen(&fixture).await.0).await;
    connection.write(Ask::call("sleep", json!({"n": 10}))).await;
    fixture.counts.began.notified().await;
    drop(connection);
    fixture.counts.ended.notified().await;
    assert_eq!(fixture.done(), 0);
}

#[tokio::test]
async fn the_connection_of_a_client_that_does_not_read_is_closed() {
    let fixture = Fixture::with(|_, http| http.stall_timeout = std::time::Duration::from_millis(100));
    let mut connection = Connection::open(listen(&fixture).await.0).await;
    // Each reply is small enough to be handed to the connection whole, so only its own timeout applies.
    let call = Ask::call("größe", json!({"n": 60_000})).header("mcp-name", "=?base64?Z3LDtsOfZQ==?=");
    for _ in 0..100_000 {
        if connection.try_write(call.clone()).await.is_err() {
            return;
        }
    }
    panic!("the server took every request");
}

#[tokio::test]
async fn another_path_says_where_the_endpoint_is() {
    let mut ask = Ask::initialize(HANDSHAKE);
    *ask.0.uri_mut() = "/sse".parse().unwrap();
    let (head, body) = Connection::open(listen(&Fixture::new()).await.0).await.ask(ask).await;
    assert!(head.starts_with("HTTP/1.1 404"), "{head}");
    assert_eq!(body["error"]["message"], "the MCP endpoint is at `/mcp`");
}

#[tokio::test]
async fn a_shutdown_ends_the_listener_with_its_idle_and_streaming_connections() {
    let fixture = Fixture::with(|limits, _| limits.shutdown_grace = std::time::Duration::MAX);
    let (address, server) = listen(&fixture).await;
    let (_silent, mut idle, mut streaming) =
        (Connection::open(address).await, Connection::open(address).await, Connection::open(address).await);
    let (head, _) = idle.ask(Ask::initialize(HANDSHAKE)).await;
    streaming.write(Session(header(&head, "mcp-session-id").to_owned()).get()).await;
    assert_eq!(header(&streaming.head().await, "content-type"), "text/event-stream");

    fixture.service.shutdown().await;
    server.await.unwrap();
    let mut rest = String::new();
    streaming.0.read_to_string(&mut rest).await.unwrap();
    assert!(rest.ends_with("0\r\n\r\n"), "the stream was cut, and not ended: {rest:?}");
}

#[tokio::test]
async fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = taken.local_addr().unwrap();
    let error = Fixture::new().server.serve_http(address.port()).await.unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::AddrInUse);
    assert!(error.to_string().contains(&address.to_string()), "{error}");
}
