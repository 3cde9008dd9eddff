//! The library's two roles, and a scripted end for each to face.

use std::process::Command;
use std::time::Duration;

use mcp_typestate::caps::{Prompts, ToolsListChanged};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::protocol::{Object, Root, Tool};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::transport::{Stream, pair};
use mcp_typestate::{Client, Policy, Server};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};

/// The newest revision of each era.
pub const ERAS: [Revision; 2] = [Revision::V2025_11_25, Revision::V2026_07_28];

/// `echo` answers with its `text`, and `stuck` never answers.
pub fn server() -> Server {
    let echo = |_: Context, arguments: Object| async move {
        Ok(arguments.get("text").and_then(Value::as_str).unwrap_or_default().to_owned())
    };
    let mut builder = Server::builder("stress", "1")
        .define_tool(Tool::new("echo", json!({"type": "object"})), echo)
        .tool("stuck", "", |_: Context, _: NoArguments| std::future::pending::<Result<(), _>>());
    builder.handle::<ToolsListChanged>();
    builder.build().unwrap()
}

/// Its timeout is past the scenario's own, so that a timeout cannot pass for an answer.
pub fn client(revision: Revision) -> ClientBuilder<Policy> {
    Client::builder("stress", "1")
        .policy(Policy::allow_all().revision(revision))
        .timeout(Duration::from_secs(3600))
        .on_roots(|| async { Ok(vec![Root::new("file:///stress")]) })
}

pub fn this_program(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments);
    command
}

pub fn request(id: usize, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#) + "\n"
}

pub fn reply(request: &Value, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string() + "\n"
}

/// Both the parameters and the result of `initialize`.
pub fn greeting() -> Value {
    let info = json!({"name": "script", "version": "1"});
    json!({"protocolVersion": "2025-11-25", "capabilities": {"prompts": {}}, "clientInfo": info, "serverInfo": info})
}

/// An end that writes whatever it is given.
pub struct Script {
    pub lines: Lines<BufReader<Box<dyn AsyncRead + Send + Unpin>>>,
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
}

impl Script {
    pub fn over(stream: Stream) -> Self {
        let (reader, writer) = stream.into_parts();
        Script { lines: BufReader::new(Box::new(reader) as _).lines(), writer: Box::new(writer) }
    }

    pub async fn facing_server(server: &Server) -> Self {
        let mut script = Script::over(server.in_memory());
        script.write(&request(0, "initialize", &greeting().to_string())).await;
        assert!(script.next().await["result"].is_object());
        script
    }

    pub async fn facing_client() -> (Self, Client<Prompts>) {
        let (ours, theirs) = pair();
        let mut script = Script::over(ours);
        let (client, ()) = tokio::join!(client(ERAS[0]).connect(theirs), async {
            let initialize = script.next().await;
            script.write(&reply(&initialize, greeting())).await;
            assert_eq!(script.next().await["method"], "notifications/initialized");
        });
        (script, client.unwrap())
    }

    pub async fn write(&mut self, text: &str) {
        self.writer.write_all(text.as_bytes()).await.unwrap();
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next_line().await.unwrap().expect("a message")).unwrap()
    }

    pub async fn assert_session_goes_on(&mut self) {
        self.write(&request(7, "ping", "{}")).await;
        assert_eq!(self.next().await, json!({"jsonrpc": "2.0", "id": 7, "result": {}}));
    }
}
