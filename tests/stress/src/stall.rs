//! HTTP clients that stop reading or sending, at the default limits. Each scenario takes a `scale`
//! of 1 or 10, and the bound on its peak memory is the same for both.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mcp_typestate::Server;
use mcp_typestate::caps::Logging;
use mcp_typestate::protocol::{CallToolResult, LogLevel, LogMessage, Object, RawJson, Tool};
use mcp_typestate::server::{Context, HttpLimits, HttpService, NoArguments};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::gauge::{Held, heap_bytes, peak_under};
use crate::peers::{greeting, request};

const MIB: usize = 1 << 20;
/// What a stalled connection may hold besides `held_bytes`: hyper's buffers, and its task.
const CONNECTION_BYTES: usize = 200 << 10;
/// Keeps the kernel from absorbing megabytes for each stalled connection.
const SOCKET_BUFFER_BYTES: u32 = 64 << 10;

/// Counts the handlers' log messages and results.
static WORK: AtomicUsize = AtomicUsize::new(0);

struct Endpoint {
    address: SocketAddr,
    service: HttpService,
    serving: JoinHandle<()>,
    heap_at_start: usize,
}

impl Endpoint {
    /// The tool `large` returns `reply_bytes`, and `chatty` logs 25 MiB.
    fn start(reply_bytes: usize, limits: HttpLimits) -> Self {
        // Both are serialized here once, because a debug build takes about a second for 30 MiB.
        let content = RawJson::from(json!({"x": "x".repeat(reply_bytes)}));
        let large = move |_: Context, _: NoArguments| {
            WORK.fetch_add(1, Relaxed);
            std::future::ready(Ok(CallToolResult::new([]).structured_content(content.clone())))
        };
        let message = LogMessage::text(LogLevel::Info, "x".repeat(16 << 10));
        let mut builder = Server::builder("stress", "1");
        let handle = builder.handle::<Logging>();
        let chatty = move |cx: Context, _: NoArguments| {
            let (handle, message) = (handle.clone(), message.clone());
            async move {
                for _ in 0..1600 {
                    handle.log(&cx, message.clone()).await;
                    WORK.fetch_add(1, Relaxed);
                }
                Ok(())
            }
        };
        let server = builder
            .tool("large", "", large)
            .tool("chatty", "", chatty)
            .define_tool(Tool::new("small", json!({"type": "object"})), |_: Context, _: Object| async {
                Ok(())
            });
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_send_buffer_size(SOCKET_BUFFER_BYTES).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let (address, service) =
            (socket.local_addr().unwrap(), server.build().unwrap().http().limits(limits));
        let serving = tokio::spawn(service.clone().serve(socket.listen(4096).unwrap()));
        Endpoint { address, service, serving, heap_at_start: heap_bytes() }
    }

    /// Sends the head of a `POST`, for a body of `length`.
    async fn begin(&self, headers: &str, length: usize) -> TcpStream {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES).unwrap();
        let mut socket = socket.connect(self.address).await.unwrap();
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nConnection: close\r\n\
             {headers}Content-Length: {length}\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        socket
    }

    async fn post(&self, headers: &str, body: &str) -> TcpStream {
        let mut socket = self.begin(headers, body.len()).await;
        socket.write_all(body.as_bytes()).await.unwrap();
        socket
    }

    /// Opens a session and calls `tool` in it. A debug build is much slower at large stateless results.
    async fn call(&self, tool: &str) -> TcpStream {
        let response =
            read_all(self.post("", &request(0, "initialize", &greeting().to_string())).await).await;
        let session = response.lines().find(|line| line.starts_with("mcp-session-id")).expect(&response);
        self.post(&format!("{session}\r\n"), &request(1, "tools/call", &json!({"name": tool}).to_string()))
            .await
    }

    async fn call_stateless(&self, tool: &str) -> TcpStream {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/logLevel": "info",
        });
        let headers =
            format!("MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n");
        self.post(&headers, &request(1, "tools/call", &json!({"name": tool, "_meta": meta}).to_string()))
            .await
    }

    /// Checks what the heap has gained since the start, which the endpoint and its connections hold.
    /// The peak is higher by the replies that are being made, and by what the allocator does not return.
    fn check_memory(&self, connections: usize, max_peak_mib: u32) -> String {
        let held = heap_bytes().saturating_sub(self.heap_at_start);
        assert!(
            held < HttpLimits::default().held_bytes + connections * CONNECTION_BYTES,
            "{held} bytes are held"
        );
        format!("{} MiB held, {}", held / MIB, peak_under(max_peak_mib))
    }

    /// A new client of either era must be served at once.
    async fn assert_serves_others(&self) {
        for socket in [self.call_stateless("small").await, self.call("small").await] {
            let response = read_all(socket).await;
            assert!(response.starts_with("HTTP/1.1 200") && response.contains(r#""result""#), "{response}");
        }
    }

    /// Returns how long it took until a client got a whole reply of `bytes`.
    async fn wait_until_large_is_served(&self, bytes: usize) -> Duration {
        let began = Instant::now();
        for _ in 0..10 {
            let mut socket = self.call("large").await;
            if tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.unwrap() > bytes as u64 {
                return began.elapsed();
            }
            sleep(Duration::from_secs(1)).await;
        }
        panic!("a large reply was still refused after {:?}", began.elapsed());
    }
}

async fn read_all(mut socket: TcpStream) -> String {
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
}

async fn status(socket: TcpStream) -> u16 {
    let line = BufReader::new(socket).lines().next_line().await.unwrap().expect("a response");
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

/// Makes a call for each client and reads nothing. Returns once the handlers have ended or are blocked.
async fn stall(clients: usize, call: impl AsyncFn() -> TcpStream) -> Vec<TcpStream> {
    let mut sockets = Vec::new();
    for _ in 0..clients {
        sockets.push(call().await);
    }
    loop {
        let before = WORK.load(Relaxed);
        sleep(Duration::from_millis(500)).await;
        if before >= clients && WORK.load(Relaxed) == before {
            return sockets;
        }
    }
}

/// Nine clients each ask for 30 MiB. Only the stall timeout is not the default, to save time.
pub async fn readers(scale: usize) -> String {
    let mut limits = HttpLimits::default();
    limits.stall_timeout = Duration::from_secs(5);
    let endpoint = Endpoint::start(30 * MIB, limits);
    let descriptors = Held::now().descriptors;
    let sockets = stall(9 * scale, async || endpoint.call("large").await).await;
    endpoint.assert_serves_others().await;
    let memory = endpoint.check_memory(sockets.len(), 640);
    let waited = endpoint.wait_until_large_is_served(30 * MIB).await;
    let began = Instant::now();
    while Held::now().descriptors > descriptors + sockets.len() {
        assert!(began.elapsed() < 3 * limits.stall_timeout, "the stalled connections are still open");
        sleep(Duration::from_millis(200)).await;
    }
    format!("{} clients were dropped, and another got 30 MiB after {waited:.1?}; {memory}", sockets.len())
}

pub async fn replies(scale: usize) -> String {
    let endpoint = Endpoint::start(8 * MIB, HttpLimits::default());
    let sockets = stall(100 * scale, async || endpoint.call("large").await).await;
    endpoint.assert_serves_others().await;
    format!("{} unread replies of 8 MiB; {}", sockets.len(), endpoint.check_memory(sockets.len(), 512))
}

pub async fn streams(scale: usize) -> String {
    let endpoint = Endpoint::start(0, HttpLimits::default());
    let sockets = stall(100 * scale, async || endpoint.call_stateless("chatty").await).await;
    endpoint.assert_serves_others().await;
    let logged_mib = WORK.load(Relaxed) / 64;
    assert!(logged_mib > 64, "only {logged_mib} MiB were logged, which does not test the bound");
    format!("{} unread streams; {}", sockets.len(), endpoint.check_memory(sockets.len(), 400))
}

/// Each session has an `initialize` of 250 kB. To save time, it stops at the twentieth refusal.
pub async fn sessions(scale: usize) -> String {
    let endpoint = Endpoint::start(0, HttpLimits::default());
    let mut params = greeting();
    params["clientInfo"]["name"] = "x".repeat(250_000).into();
    let (body, mut opened) = (request(1, "initialize", &params.to_string()), 0);
    for tried in 0..300 * scale {
        if tried - opened == 20 {
            break;
        }
        match status(endpoint.post("", &body).await).await {
            200 => opened += 1,
            other => assert_eq!(other, 503),
        }
    }
    endpoint.assert_serves_others().await;
    format!("{opened} of {} sessions opened; {}", 300 * scale, endpoint.check_memory(0, 200))
}

/// Ten clients each send all but the end of 30 MiB, and then the server shuts down.
pub async fn bodies(scale: usize) -> String {
    let (endpoint, piece) = (Endpoint::start(0, HttpLimits::default()), vec![b' '; MIB]);
    let mut sockets = Vec::new();
    for _ in 0..10 * scale {
        let mut socket = endpoint.begin("", 30 * MIB).await;
        for _ in 0..29 {
            if socket.write_all(&piece).await.is_err() {
                break;
            }
        }
        sockets.push(socket);
    }
    endpoint.assert_serves_others().await;
    let memory = endpoint.check_memory(sockets.len(), 400);
    let began = Instant::now();
    endpoint.service.shutdown().await;
    endpoint.serving.await.unwrap();
    let took = began.elapsed();
    assert!(took < mcp_typestate::Limits::default().shutdown_grace, "the shutdown took {took:?}");
    format!("{} half-sent bodies, and a shutdown in {took:.1?}; {memory}", sockets.len())
}
