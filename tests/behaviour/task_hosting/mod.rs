//! A server that hosts tasks, in both task systems.

mod digests;
mod hook;
mod input;
mod lifecycle;
mod limits;
mod notifications;
mod replicas;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mcp_typestate::Server;
use mcp_typestate::caps::{ElicitationForm, Roots};
use mcp_typestate::protocol::{Progress, RpcError};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder, TaskLimits};
use mcp_typestate::transport::{Stream, pair};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Raw, hello, settle, stateless};

const CORE: Revision = Revision::V2025_11_25;
const EXTENSION: Revision = Revision::V2026_07_28;
const TASKS: &str = "io.modelcontextprotocol/tasks";
const RELATED: &str = "io.modelcontextprotocol/related-task";

/// How many runs of `work` have begun, and how many have returned or been dropped.
#[derive(Default)]
struct Runs {
    begun: AtomicUsize,
    ended: AtomicUsize,
}

struct EndsRun(Arc<Runs>);

impl Drop for EndsRun {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Relaxed);
    }
}

impl Runs {
    fn counts(&self) -> (usize, usize) {
        (self.begun.load(Relaxed), self.ended.load(Relaxed))
    }
}

type Cx<S = ()> = Context<S, Arc<Runs>>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Work {
    seconds: u64,
    /// How to fail, if at all.
    failure: String,
    /// The size of the result, if it is not `done`.
    bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

async fn work(cx: Cx, Work { seconds, failure, bytes }: Work) -> Result<String, HandlerError> {
    cx.state().begun.fetch_add(1, Relaxed);
    let _run = EndsRun(Arc::clone(cx.state()));
    cx.progress(Progress::new(1).message("busy")).await;
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    match failure.as_str() {
        "tool" => Err("it broke".into()),
        "rpc" => Err(RpcError::new(7, "seven").into()),
        "panic" => panic!("on purpose"),
        _ => Ok(bytes.map_or("done".to_owned(), |bytes| "x".repeat(bytes))),
    }
}

/// Asks two things in one round, and then another question under a key that it has used.
async fn interview(cx: Cx<(ElicitationForm, Roots)>, _: NoArguments) -> Result<String, HandlerError> {
    let first: String = cx
        .once("first round", async {
            let (name, roots) = (cx.elicit::<Name>("name", "Who?"), cx.roots("roots"));
            let (name, roots) = (name.or_rerun()?.accepted().ok_or("declined")?, roots.or_rerun()?);
            Ok(format!("{} {}", name.name, roots.len()))
        })
        .await?;
    let friend = cx.elicit::<Name>("name", "Who else?").or_rerun()?.accepted().ok_or("declined")?;
    Ok(format!("{first} {}", friend.name))
}

fn builder(runs: &Arc<Runs>) -> ServerBuilder<Arc<Runs>> {
    Server::builder("s", "1")
        .state(Arc::clone(runs))
        .tool("plain", "", work)
        .task_tool("work", "", work)
        .task_tool("interview", "", interview)
}

fn server() -> Server {
    builder(&Arc::default()).build().unwrap()
}

fn limits(change: impl FnOnce(&mut TaskLimits)) -> TaskLimits {
    let mut limits = TaskLimits::default();
    change(&mut limits);
    limits
}

fn connect_as(caller: &str, server: &Server) -> Stream {
    let ((ours, theirs), server, caller) = (pair(), server.clone(), caller.to_owned());
    tokio::spawn(async move { server.serve_as(caller, ours).await });
    theirs
}

fn accept(name: &str) -> Value {
    json!({"action": "accept", "content": {"name": name}})
}

async fn wait(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    settle().await;
}

/// A client that is scripted in JSON, for either task system.
struct Caller {
    raw: Raw,
    revision: Revision,
    capabilities: Value,
    /// The messages that came while it waited for a reply.
    others: Vec<Value>,
}

impl Caller {
    async fn new(stream: Stream, revision: Revision) -> Self {
        let capabilities = json!({"elicitation": {}, "roots": {}, "extensions": {TASKS: {}}});
        let mut caller = Caller { raw: Raw::over(stream), revision, capabilities, others: Vec::new() };
        if revision.has_handshake() {
            caller.call("initialize", hello(revision.as_str(), caller.capabilities.clone())).await;
            caller.raw.send(json!({"method": "notifications/initialized"})).await;
        }
        caller
    }

    async fn to(server: &Server, revision: Revision) -> Self {
        Caller::new(server.in_memory(), revision).await
    }

    async fn send(&mut self, id: &str, method: &str, mut params: Value) {
        if !self.revision.has_handshake() {
            params = stateless(params, self.capabilities.clone());
        }
        self.raw.send(json!({"id": id, "method": method, "params": params})).await;
    }

    /// The next message for which `is_wanted` holds.
    async fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.others.iter().position(&is_wanted) {
                return self.others.remove(index);
            }
            self.others.push(self.raw.next().await);
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send("call", method, params).await;
        self.next(|message| message["id"] == "call").await
    }

    /// The reply to a call of `tool` that asks for a task.
    async fn try_start(&mut self, tool: &str, arguments: Value) -> Value {
        self.call("tools/call", json!({"name": tool, "arguments": arguments, "task": {}})).await
    }

    /// Starts a task, lets it run until it waits, and returns its id.
    async fn start(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.try_start(tool, arguments).await;
        let task = if self.revision == CORE { &reply["result"]["task"] } else { &reply["result"] };
        assert_eq!(task["status"], "working", "{reply}");
        settle().await;
        task["taskId"].as_str().unwrap().to_owned()
    }

    async fn about(&mut self, method: &str, id: &str) -> Value {
        self.call(method, json!({"taskId": id})).await
    }

    async fn get(&mut self, id: &str) -> Value {
        self.about("tasks/get", id).await["result"].take()
    }

    /// An object with the `result` or the `error` of a task that has ended.
    async fn outcome(&mut self, id: &str) -> Value {
        if self.revision == CORE { self.about("tasks/result", id).await } else { self.get(id).await }
    }

    async fn update(&mut self, id: &str, responses: Value) -> Value {
        let reply = self.call("tasks/update", json!({"taskId": id, "inputResponses": responses})).await;
        settle().await;
        reply
    }
}

fn text(outcome: &Value) -> &str {
    outcome["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {outcome}"))
}

#[track_caller]
fn assert_error(reply: &Value, code: i64, words: &str) {
    assert_eq!(reply["error"]["code"], code, "{reply}");
    assert!(reply["error"]["message"].as_str().unwrap().contains(words), "{reply}");
}
