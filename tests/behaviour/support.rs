//! Peers that are scripted in JSON, and a tap on the wire.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::client::ClientBuilder;
use mcp_typestate::negotiation::Reason;
use mcp_typestate::revision::Revision;
use mcp_typestate::transport::{Stream, pair};
use mcp_typestate::{Client, Error, Policy, Server};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};
use tokio::sync::mpsc;

/// The newest revision of each era.
pub const ERAS: [Revision; 2] = [Revision::V2025_11_25, Revision::V2026_07_28];

pub fn client() -> ClientBuilder<Policy> {
    with(Policy::allow_all())
}

pub fn with(policy: Policy) -> ClientBuilder<Policy> {
    Client::builder("test", "1").policy(policy)
}

pub fn at(revision: Revision) -> ClientBuilder<Policy> {
    with(Policy::allow_all().revision(revision))
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

/// Why the gate refused a call.
#[track_caller]
pub fn reason<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Reason {
    outcome.unwrap_err().refusal().expect("a refusal").reason
}

/// On a paused clock, this returns once every task has come to rest.
pub async fn settle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// A small generator with a fixed sequence (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn subset<T: Clone>(&mut self, items: &[T]) -> Vec<T> {
        items.iter().filter(|_| self.below(2) == 0).cloned().collect()
    }
}

/// The messages that went one way.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<Value>>>);

impl Log {
    pub fn all(&self) -> Vec<Value> {
        self.0.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// The messages after the first `count`.
    pub fn since(&self, count: usize) -> Vec<Value> {
        self.0.lock().unwrap()[count..].to_vec()
    }

    pub fn methods(&self) -> Vec<String> {
        self.all().iter().filter_map(|message| message["method"].as_str().map(str::to_owned)).collect()
    }

    pub fn of(&self, method: &str) -> Vec<Value> {
        self.all().into_iter().filter(|message| message["method"] == method).collect()
    }

    pub fn reply_to(&self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.all()
            .into_iter()
            .find(|message| message["id"] == id && message["method"].is_null())
            .expect("a reply")
    }
}

/// Serves one client through a tap. Returns its end, what it sent, and what it was sent.
pub fn tapped(server: &Server) -> (Stream, Log, Log) {
    async fn copy(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, log: Log) {
        let mut lines = BufReader::new(from).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            log.0.lock().unwrap().push(serde_json::from_str(&line).unwrap());
            let _ = to.write_all(format!("{line}\n").as_bytes()).await;
        }
    }
    let (client, near) = pair();
    let ((from_client, to_client), (from_server, to_server)) =
        (near.into_parts(), server.in_memory().into_parts());
    let (sent, received) = (Log::default(), Log::default());
    tokio::spawn(copy(from_client, to_server, sent.clone()));
    tokio::spawn(copy(from_server, to_client, received.clone()));
    (client, sent, received)
}

type Script = Box<dyn FnMut(&Value) -> Vec<u8> + Send>;

/// A server that answers each method as it is told to, and any other with -32601.
#[derive(Clone, Default)]
pub struct Fake {
    scripts: Arc<Mutex<HashMap<String, Script>>>,
    output: Arc<Mutex<Option<mpsc::UnboundedSender<Vec<u8>>>>>,
    pub log: Log,
}

pub fn line(message: Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

pub fn result(request: &Value, result: Value) -> Vec<u8> {
    line(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}

pub fn error(request: &Value, code: i64, data: Value) -> Vec<u8> {
    line(
        json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": "no", "data": data}}),
    )
}

pub fn greeting(revision: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": {"name": "fake", "version": "1"}})
}

impl Fake {
    /// At 2025-11-25, with no tools listed.
    pub fn handshake(capabilities: Value) -> Self {
        let fake = Fake::default();
        fake.answer("initialize", greeting("2025-11-25", capabilities)).tools([]);
        fake
    }

    /// At 2026-07-28, with no tools listed.
    pub fn stateless(capabilities: Value) -> Self {
        let fake = Fake::default();
        fake.answer(
            "server/discover",
            json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}),
        )
        .tools([]);
        fake
    }

    pub fn on(&self, method: &str, script: impl FnMut(&Value) -> Vec<u8> + Send + 'static) -> &Self {
        self.scripts.lock().unwrap().insert(method.to_owned(), Box::new(script));
        self
    }

    pub fn answer(&self, method: &str, answer: Value) -> &Self {
        self.on(method, move |request| result(request, answer.clone()))
    }

    pub fn ignore(&self, method: &str) -> &Self {
        self.on(method, |_| Vec::new())
    }

    /// Lists these tools, and answers a call of any.
    pub fn tools(&self, tools: impl IntoIterator<Item = Value>) -> &Self {
        self.answer("tools/list", json!({"tools": tools.into_iter().collect::<Vec<_>>()}));
        self.answer("tools/call", json!({"content": [{"type": "text", "text": "done"}]}))
    }

    /// Sends a message, and waits until the client has dealt with it.
    pub async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.output.lock().unwrap().as_ref().unwrap().send(line(message)).unwrap();
        settle().await;
    }

    pub fn hang_up(&self) {
        self.output.lock().unwrap().take();
    }

    pub fn start(&self) -> Stream {
        let (client, ours) = pair();
        let ((reader, mut writer), (sender, mut output)) =
            (ours.into_parts(), mpsc::unbounded_channel::<Vec<u8>>());
        *self.output.lock().unwrap() = Some(sender);
        tokio::spawn(async move {
            while let Some(bytes) = output.recv().await {
                let _ = writer.write_all(&bytes).await;
            }
        });
        let fake = self.clone();
        tokio::spawn(async move {
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                fake.take(serde_json::from_str(&line).unwrap());
            }
        });
        client
    }

    fn take(&self, message: Value) {
        self.log.0.lock().unwrap().push(message.clone());
        let Some(method) = message["method"].as_str().filter(|_| !message["id"].is_null()) else { return };
        let bytes = match self.scripts.lock().unwrap().get_mut(method) {
            Some(script) => script(&message),
            None => error(&message, -32601, Value::Null),
        };
        self.output.lock().unwrap().as_ref().inspect(|output| _ = output.send(bytes));
    }
}

/// A client that writes whatever it is given.
pub struct Raw {
    lines: Lines<BufReader<Box<dyn AsyncRead + Send + Unpin>>>,
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
}

pub fn hello(revision: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": {"name": "raw", "version": "1"}})
}

/// Adds the `_meta` of 2026-07-28.
pub fn stateless(mut params: Value, capabilities: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    params
}

impl Raw {
    pub fn over(stream: Stream) -> Self {
        let (reader, writer) = stream.into_parts();
        Raw { lines: BufReader::new(Box::new(reader) as _).lines(), writer: Box::new(writer) }
    }

    pub fn to(server: &Server) -> Self {
        Raw::over(server.in_memory())
    }

    pub async fn initialized(server: &Server, revision: &str, capabilities: Value) -> Self {
        let mut raw = Raw::to(server);
        assert_eq!(
            raw.call("initialize", hello(revision, capabilities)).await["result"]["protocolVersion"],
            revision
        );
        raw.send(json!({"method": "notifications/initialized"})).await;
        raw
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.writer.write_all(bytes.as_ref()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(line(message)).await;
    }

    /// `None` if nothing comes within an hour.
    pub async fn try_next(&mut self) -> Option<Value> {
        let line =
            tokio::time::timeout(Duration::from_secs(3600), self.lines.next_line()).await.ok()?.unwrap()?;
        Some(serde_json::from_str(&line).unwrap())
    }

    pub async fn next(&mut self) -> Value {
        self.try_next().await.expect("a message")
    }

    /// Sends a request with the id 1, and returns the next message.
    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params})).await;
        self.next().await
    }

    /// The error code that a request gets.
    pub async fn code(&mut self, method: &str, params: Value) -> Value {
        self.call(method, params).await["error"]["code"].clone()
    }
}
