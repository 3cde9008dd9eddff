//! Builds requests by hand, and hands them to a service without a socket.

use std::convert::Infallible;
use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body::Frame;
use serde_json::{Value, json};
use tower_service::Service;

pub const STATELESS: &str = "2026-07-28";
pub const HANDSHAKE: &str = "2025-11-25";

/// A request that is right until a test changes it.
#[derive(Clone)]
pub struct Ask(pub Request<String>);

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    body: Body,
    unread: String,
}

/// The id of an initialized session.
#[derive(Clone)]
pub struct Session(pub String);

/// An `HttpService`, or a router in which one is mounted.
pub trait Endpoint:
    Clone + Service<Request<Body>, Response = Response<Self::Body>, Error = Infallible>
{
    type Body: HttpBody<Data = Bytes, Error: Into<axum::BoxError> + Debug> + Send + 'static;
}

impl Endpoint for mcp_typestate::server::HttpService {
    type Body = mcp_typestate::server::HttpBody;
}

impl Endpoint for axum::Router {
    type Body = Body;
}

/// A body of unknown length, which has this many pieces of 100 bytes and then stalls.
pub struct Trickle(pub usize);

impl http_body::Body for Trickle {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Some(left) = self.0.checked_sub(1) else { return Poll::Pending };
        self.0 = left;
        Poll::Ready(Some(Ok(Frame::data(Bytes::from_static(&[b' '; 100])))))
    }
}

pub fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn tool(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

/// The same parameters, asking for progress.
pub fn watched(mut params: Value) -> Value {
    params["_meta"]["progressToken"] = "p".into();
    params
}

pub fn accept(text: &str) -> Value {
    json!({"action": "accept", "content": {"text": text}})
}

pub fn text_of(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

impl Ask {
    pub fn post(body: impl ToString) -> Self {
        Ask(Request::post("/mcp").body(body.to_string()).unwrap())
            .header("host", "localhost:8080")
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    pub fn stateless(method: &str, mut params: Value) -> Self {
        let (name, meta) = (params["name"].as_str().map(str::to_owned), &mut params["_meta"]);
        meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
        let ask = Ask::post(request(1, method, params));
        let ask = ask.header("mcp-protocol-version", STATELESS).header("mcp-method", method);
        name.iter().fold(ask, |ask, name| ask.header("mcp-name", name))
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Ask::stateless("tools/call", tool(name, arguments))
    }

    pub fn initialize(revision: &str) -> Self {
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": revision, "capabilities": {"elicitation": {}}, "clientInfo": client});
        Ask::post(request(0, "initialize", params))
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.0.headers_mut().insert(name, HeaderValue::from_bytes(value.as_bytes()).unwrap());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.headers_mut().remove(name);
        self
    }

    pub fn method(mut self, method: Method) -> Self {
        *self.0.method_mut() = method;
        self
    }

    pub fn replacing(self, old: &str, new: &str) -> Self {
        assert!(self.0.body().contains(old), "no `{old}` in {}", self.0.body());
        Ask(self.0.map(|body| body.replace(old, new)))
    }

    pub async fn to(self, endpoint: &impl Endpoint) -> Reply {
        send(endpoint, self.0.map(Body::from)).await
    }
}

pub async fn send(endpoint: &impl Endpoint, request: Request<Body>) -> Reply {
    let (parts, body) = endpoint.clone().call(request).await.unwrap().into_parts();
    Reply {
        status: parts.status.as_u16(),
        headers: parts.headers,
        body: Body::new(body),
        unread: String::new(),
    }
}

impl Session {
    pub async fn open(endpoint: &impl Endpoint, revision: &str) -> Self {
        let session = Session::of(&Ask::initialize(revision).to(endpoint).await);
        assert_eq!(
            session.post(notification("notifications/initialized", json!({}))).to(endpoint).await.status,
            202
        );
        session
    }

    pub fn of(reply: &Reply) -> Self {
        Session(reply.headers["mcp-session-id"].to_str().unwrap().to_owned())
    }

    pub fn post(&self, body: impl ToString) -> Ask {
        Ask::post(body).header("mcp-session-id", &self.0)
    }

    pub fn call(&self, params: Value) -> Ask {
        self.post(request(1, "tools/call", params))
    }

    pub fn ping(&self) -> Ask {
        self.post(request(99, "ping", json!({})))
    }

    pub fn get(&self) -> Ask {
        self.post("").method(Method::GET).without("content-type").header("accept", "text/event-stream")
    }

    pub fn delete(&self) -> Ask {
        self.post("").method(Method::DELETE).without("content-type")
    }
}

impl Reply {
    /// The next piece of the body.
    pub async fn chunk(&mut self) -> Option<String> {
        let frame = poll_fn(|cx| Pin::new(&mut self.body).poll_frame(cx)).await?;
        Some(String::from_utf8(frame.unwrap().into_data().unwrap().into()).unwrap())
    }

    pub async fn json(mut self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json");
        let mut body = String::new();
        while let Some(chunk) = self.chunk().await {
            body += &chunk;
        }
        serde_json::from_str(&body).unwrap()
    }

    /// The status, and the code of the error in the body.
    pub async fn error(self) -> (u16, i64) {
        let (status, body) = (self.status, self.json().await);
        (status, body["error"]["code"].as_i64().unwrap_or_else(|| panic!("no error in {body}")))
    }

    pub async fn message(self) -> String {
        self.json().await["error"]["message"].as_str().unwrap().to_owned()
    }

    pub async fn text(self) -> String {
        text_of(&self.json().await).to_owned()
    }

    /// The next message of a stream, or `None` at its end.
    pub async fn event(&mut self) -> Option<Value> {
        assert_eq!(
            (self.status, &self.headers["content-type"]),
            (200, &"text/event-stream".parse().unwrap())
        );
        // A test that has paused the clock would otherwise read comments for ever.
        for _ in 0..1000 {
            match self.unread.find("\n\n") {
                Some(end) => {
                    let event: String = self.unread.drain(..end + 2).collect();
                    if let Some(data) = event.lines().find_map(|line| line.strip_prefix("data: ")) {
                        return Some(serde_json::from_str(data).unwrap());
                    }
                }
                None => {
                    let chunk = self.chunk().await?;
                    self.unread += &chunk;
                }
            }
        }
        panic!("the stream has only comments");
    }

    pub async fn events(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.event().await {
            events.push(event);
        }
        events
    }
}
