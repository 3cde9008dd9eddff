//! The same bounds over HTTP, on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::transport::Http;
use mcp_typestate::{Client, Error};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Barrier, mpsc};

use crate::flood::{self, REQUESTS, send_until_held_back};
use crate::gauge::{peak_data_under, peak_under};
use crate::huge;
use crate::peers::{self, ERAS, reply, request};

const CLIENTS: usize = 1000;
const CALLS_EACH: usize = 5;
const EVENT_STREAM: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n";

fn listen() -> (TcpListener, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket.listen(4096).unwrap(), address)
}

fn serve() -> SocketAddr {
    let (listener, address) = listen();
    tokio::spawn(peers::server().http().serve(listener));
    address
}

fn endpoint(address: SocketAddr) -> Http {
    Http::new(format!("http://{address}/mcp"))
}

async fn assert_still_serves(address: SocketAddr) {
    let client = peers::client(ERAS[1]).connect::<Tools>(endpoint(address)).await.unwrap();
    assert_eq!(client.tools_call("echo", json!({"text": "a"})).await.unwrap().text(), "a");
}

/// The head of a stateless call of `echo`, without its last line.
const CALL: &str = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
    Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\n\
    Mcp-Method: tools/call\r\nMcp-Name: echo\r\n";

async fn status_line(socket: impl tokio::io::AsyncRead + Unpin) -> String {
    BufReader::new(socket).lines().next_line().await.unwrap().expect("a response")
}

pub async fn flood_server() -> String {
    let address = serve();
    let (reader, writer) = TcpStream::connect(address).await.unwrap().into_split();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "echo", "arguments": {"text": "x".repeat(1000)}, "_meta": meta}).to_string();
    let (sent, sending) = send_until_held_back(writer, REQUESTS, move |id| {
        let body = request(id, "tools/call", &params);
        format!("{CALL}Content-Length: {}\r\n\r\n{body}", body.len())
    })
    .await;
    let peak = peak_data_under(flood::MOST_MIB);
    assert_still_serves(address).await;
    sending.abort();
    assert_eq!(status_line(reader).await, "HTTP/1.1 200 OK");
    format!("{peak}; {sent} of {REQUESTS} written unread")
}

pub async fn huge_request() -> String {
    let address = serve();
    let piece = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    for framing in ["Content-Length: 1073741824", "Transfer-Encoding: chunked"] {
        let (reader, mut writer) = TcpStream::connect(address).await.unwrap().into_split();
        writer.write_all(format!("{CALL}{framing}\r\n\r\n").as_bytes()).await.unwrap();
        let (status, sent) = tokio::join!(status_line(reader), write_gibibyte(&mut writer, &piece));
        assert!(status.starts_with("HTTP/1.1 413") && sent < 1024, "{status} after {sent} MiB");
    }
    assert_still_serves(address).await;
    peak_data_under(huge::MOST_MIB)
}

/// Returns how many pieces of 1 MiB were written before the other end hung up.
async fn write_gibibyte(writer: &mut (impl AsyncWriteExt + Unpin), piece: &str) -> usize {
    for sent in 0..1024 {
        if writer.write_all(piece.as_bytes()).await.is_err() {
            return sent;
        }
    }
    1024
}

/// A client of a server that does the handshake, and hands over each later message with its socket.
async fn scripted() -> (Client<Prompts>, mpsc::UnboundedReceiver<(Value, TcpStream)>) {
    let ((listener, address), (sender, messages)) = (listen(), mpsc::unbounded_channel());
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let Some(message) = read_body(&mut socket).await else { continue };
            let (status, body) = match message["method"].as_str() {
                _ if message.is_null() => ("405 Method Not Allowed", String::new()),
                Some("initialize") => ("200 OK", reply(&message, peers::greeting())),
                Some("notifications/initialized" | "notifications/cancelled") => {
                    ("202 Accepted", String::new())
                }
                _ => {
                    _ = sender.send((message, socket));
                    continue;
                }
            };
            _ = socket.write_all((json_head(status) + &body).as_bytes()).await;
        }
    });
    (peers::client(ERAS[0]).connect(endpoint(address)).await.unwrap(), messages)
}

fn json_head(status: &str) -> String {
    format!("HTTP/1.1 {status}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n")
}

async fn read_body(socket: &mut TcpStream) -> Option<Value> {
    let (mut lines, mut length) = (BufReader::new(socket).lines(), 0);
    while let Some(line) = lines.next_line().await.ok()?.filter(|line| !line.is_empty()) {
        length = line.strip_prefix("content-length: ").map_or(length, |digits| digits.parse().unwrap());
    }
    let mut body = vec![0; length];
    lines.into_inner().read_exact(&mut body).await.ok()?;
    Some(serde_json::from_slice(&body).unwrap_or_default())
}

/// The requests come as events in answer to a call, and the `POST` of each reply is left waiting.
pub async fn flood_client() -> String {
    let (client, mut messages) = scripted().await;
    let _call = tokio::spawn(client.prompts_list());
    let (_, mut socket) = messages.recv().await.unwrap();
    socket.write_all(EVENT_STREAM.as_bytes()).await.unwrap();
    let event = |id| format!("data: {}\n", request(id, "roots/list", "{}"));
    let (sent, sending) = send_until_held_back(socket, REQUESTS, event).await;
    let peak = peak_data_under(flood::MOST_MIB);
    let waiting = messages.len();
    assert!(messages.recv().await.unwrap().0["result"]["roots"].is_array());
    sending.abort();
    format!("{peak}; {sent} of {REQUESTS} written, with {waiting} replies being posted")
}

pub async fn huge_reply() -> String {
    let ((client, mut messages), piece) = (scripted().await, "x".repeat(1 << 20));
    for head in [json_head("200 OK"), format!("{EVENT_STREAM}data: ")] {
        let call = tokio::spawn(client.prompts_list());
        let (request, mut socket) = messages.recv().await.unwrap();
        let start = format!(r#"{head}{{"jsonrpc":"2.0","id":{},"result":{{"x":""#, request["id"]);
        socket.write_all(start.as_bytes()).await.unwrap();
        write_gibibyte(&mut socket, &piece).await;
        let outcome = call.await.unwrap();
        assert!(matches!(outcome, Err(Error::LimitExceeded { limit: "message_bytes", .. })), "{outcome:?}");
    }
    // The body of a failure is small here, but would take 600 MB if its `id` were parsed.
    let call = tokio::spawn(client.prompts_list());
    let (_, mut socket) = messages.recv().await.unwrap();
    let id = r#"{"":0},"#.repeat(1_000_000);
    let failure = format!(r#"{}{{"jsonrpc":"2.0","id":[{id}0]}}"#, json_head("500 Internal Server Error"));
    socket.write_all(failure.as_bytes()).await.unwrap();
    drop((socket, id, failure));
    assert!(matches!(call.await.unwrap(), Err(Error::Http(_))));

    let call = tokio::spawn(client.prompts_list());
    let (request, mut socket) = messages.recv().await.unwrap();
    socket
        .write_all((json_head("200 OK") + &reply(&request, json!({"prompts": []}))).as_bytes())
        .await
        .unwrap();
    drop(socket);
    assert!(call.await.unwrap().unwrap().is_empty());
    peak_data_under(huge::MOST_MIB)
}

/// Half are of each era. All are connected before any calls, and until all have their replies.
pub async fn crowd() -> String {
    let (address, barrier) = (serve(), Arc::new(Barrier::new(CLIENTS)));
    let visit = |number: usize| {
        let barrier = Arc::clone(&barrier);
        tokio::spawn(async move {
            let client = peers::client(ERAS[number % 2]).connect::<Tools>(endpoint(address)).await.unwrap();
            barrier.wait().await;
            for call in 0..CALLS_EACH {
                let text = format!("{number}.{call}");
                assert_eq!(client.tools_call("echo", json!({"text": text})).await.unwrap().text(), text);
            }
            barrier.wait().await;
            client.close().await;
        })
    };
    for visitor in (0..CLIENTS).map(visit).collect::<Vec<_>>() {
        visitor.await.unwrap();
    }
    format!("{CLIENTS} clients each got their own {CALLS_EACH} replies; {}", peak_under(512))
}
