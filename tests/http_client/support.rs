//! A small server whose answers a test can overrule, and which can forget all as if restarted.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::transport::{Http, HttpError};
use mcp_typestate::{Client, Error, Policy};
use serde_json::{Value, json};
use tokio::sync::mpsc;

pub const HANDSHAKE: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

pub fn client() -> ClientBuilder<Policy> {
    Client::builder("test", "1").policy(Policy::allow_all()).timeout(Duration::from_secs(20))
}

/// What the server is.
#[derive(Clone)]
pub struct Offer {
    pub revision: &'static str,
    pub capabilities: Value,
    pub tools: Vec<Value>,
    pub has_sessions: bool,
    /// Whether it answers a `GET` with a stream.
    pub has_stream: bool,
}

impl Offer {
    pub fn at(revision: &'static str) -> Self {
        let capabilities = json!({"tools": {}, "resources": {}});
        Offer {
            revision,
            capabilities,
            tools: vec![tool("echo")],
            has_sessions: revision != STATELESS,
            has_stream: false,
        }
    }

    pub fn with(self, capabilities: Value) -> Self {
        Offer { capabilities, ..self }
    }
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

/// One HTTP request.
#[derive(Debug, Clone)]
pub struct Seen {
    /// The JSON-RPC method, `reply`, `GET` or `DELETE`.
    pub what: String,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn result(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.body["id"], "result": result})
    }

    pub fn error(&self, code: i64) -> Value {
        json!({"jsonrpc": "2.0", "id": self.body["id"], "error": {"code": code, "message": "no"}})
    }
}

pub fn nameless_error(code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message}})
}

pub fn answer(status: u16, body: impl ToString) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    (status, [("content-type", "application/json")], body.to_string()).into_response()
}

pub fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// The writing end of an event stream. Dropping it ends the stream cleanly.
#[derive(Clone)]
pub struct Writer(mpsc::UnboundedSender<io::Result<Bytes>>);

pub fn stream() -> (Writer, Response) {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let body = Body::from_stream(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx)));
    (Writer(sender), ([("content-type", "text/event-stream; charset=utf-8")], body).into_response())
}

impl Writer {
    pub fn write(&self, bytes: impl Into<Bytes>) -> &Self {
        let _ = self.0.send(Ok(bytes.into()));
        self
    }

    pub fn send(&self, message: Value) -> &Self {
        self.write(format!("data: {message}\n\n"))
    }

    pub fn notify(&self, method: &str, params: Value) -> &Self {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    /// Breaks the connection, once what was written has gone out.
    pub fn cut(&self) {
        let sender = self.0.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(50)).await;
            let _ = sender.send(Err(io::ErrorKind::ConnectionReset.into()));
        });
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

type Script = Box<dyn FnMut(&Seen) -> Option<Response> + Send>;

pub struct State {
    offer: Offer,
    script: Script,
    sessions_begun: u32,
    session: Option<String>,
    seen: Vec<Seen>,
    /// The tool calls that were carried out.
    pub tools_run: usize,
    /// The streams of `GET` and `subscriptions/listen`.
    pub streams: Vec<Writer>,
}

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub async fn start(offer: Offer) -> Mock {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (script, seen, streams) = (Box::new(|_: &Seen| None), vec![], vec![]);
        let state = State { offer, script, sessions_begun: 0, session: None, seen, tools_run: 0, streams };
        let mock = Mock {
            url: format!("http://{}/mcp", listener.local_addr().unwrap()),
            state: Arc::new(Mutex::new(state)),
        };
        let server = mock.clone();
        let app = axum::Router::new().fallback(move |verb: Method, uri, headers, body: Bytes| async move {
            let body: Value = serde_json::from_slice(&body).unwrap_or_default();
            let what =
                if verb == Method::POST { body["method"].as_str().unwrap_or("reply") } else { verb.as_str() };
            server.state().serve(Seen { what: what.to_owned(), uri, headers, body })
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        mock
    }

    pub fn http(&self) -> Http {
        Http::new(&self.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// `script` sees each request first, and may answer it.
    pub fn script(&self, script: impl FnMut(&Seen) -> Option<Response> + Send + 'static) {
        self.state().script = Box::new(script);
    }

    /// Has `respond` answer every request of one kind.
    pub fn on(&self, what: &'static str, mut respond: impl FnMut(&Seen) -> Response + Send + 'static) {
        self.script(move |seen| (seen.what == what).then(|| respond(seen)));
    }

    pub fn restart(&self, offer: Offer) {
        let mut state = self.state();
        (state.offer, state.session, state.streams) = (offer, None, vec![]);
    }

    pub fn all(&self) -> Vec<Seen> {
        self.state().seen.clone()
    }

    pub fn seen(&self, what: &str) -> Vec<Seen> {
        self.all().into_iter().filter(|seen| seen.what == what).collect()
    }

    pub fn count(&self, what: &str) -> usize {
        self.state().seen.iter().filter(|seen| seen.what == what).count()
    }

    /// The newest open stream, once there is one.
    pub async fn open_stream(&self) -> Writer {
        until(|| !self.state().streams.is_empty()).await;
        self.state().streams.last().unwrap().clone()
    }
}

impl State {
    fn serve(&mut self, seen: Seen) -> Response {
        self.seen.push(seen.clone());
        if let Some(response) = (self.script)(&seen) {
            return response;
        }
        let Offer { revision, capabilities, has_sessions, .. } = &self.offer;
        let version = seen.header("mcp-protocol-version");
        if seen.what == "initialize" && *revision != STATELESS {
            let info = json!({"name": "mock", "version": "1"});
            let result =
                json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": info});
            let mut response = answer(200, seen.result(result));
            if *has_sessions {
                self.sessions_begun += 1;
                let id = self.session.insert(format!("session-{}", self.sessions_begun));
                response.headers_mut().insert("mcp-session-id", id.parse().unwrap());
            }
            response
        } else if seen.header("mcp-session-id").is_some_and(|id| Some(id) != self.session.as_deref()) {
            answer(404, nameless_error(-32001, "unknown session"))
        } else if version != Some(revision) && *revision == STATELESS {
            let mut refusal = seen.error(-32022);
            refusal["error"]["data"] = json!({"supported": [STATELESS], "requested": version});
            answer(400, refusal)
        } else if version != Some(revision) || (*has_sessions && seen.header("mcp-session-id").is_none()) {
            answer(400, nameless_error(-32600, "version not recognised"))
        } else {
            self.carry_out(seen)
        }
    }

    fn carry_out(&mut self, seen: Seen) -> Response {
        let (Offer { revision, capabilities, tools, has_stream, .. }, params) =
            (&self.offer, &seen.body["params"]);
        let (family, _) = seen.what.split_once('/').unwrap_or_default();
        if matches!(family, "tools" | "resources") && capabilities[family].is_null() {
            return answer(if *revision == STATELESS { 404 } else { 200 }, seen.error(-32601));
        }
        self.tools_run += usize::from(seen.what == "tools/call");
        let result = match seen.what.as_str() {
            "GET" if !has_stream => return answer(405, ""),
            "GET" | "subscriptions/listen" => {
                let (writer, response) = stream();
                writer.write("retry: 20\n\n");
                if seen.what != "GET" {
                    let offered = capabilities["tools"]["listChanged"] == true;
                    let granted = if offered { params["notifications"].clone() } else { json!({}) };
                    let meta = json!({"io.modelcontextprotocol/subscriptionId": seen.body["id"]});
                    writer.notify(
                        "notifications/subscriptions/acknowledged",
                        json!({"notifications": granted, "_meta": meta}),
                    );
                }
                self.streams.push(writer);
                return response;
            }
            what if what == "reply" || seen.body["id"].is_null() => return answer(202, ""),
            "server/discover" => json!({"supportedVersions": [revision], "capabilities": capabilities}),
            "tools/list" => json!({"tools": tools}),
            "tools/call" => text(&params["arguments"].to_string()),
            "resources/list" => json!({"resources": []}),
            _ => json!({}),
        };
        answer(200, seen.result(result))
    }
}

/// Waits for something that another task brings about.
pub async fn until(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(20), future).await.expect("it should have happened by now")
}

#[track_caller]
pub fn http_error<T: std::fmt::Debug>(outcome: Result<T, impl Into<Error>>) -> HttpError {
    match outcome.map_err(Into::into) {
        Err(Error::Http(error)) => error,
        other => panic!("expected an error of HTTP, got {other:?}"),
    }
}
