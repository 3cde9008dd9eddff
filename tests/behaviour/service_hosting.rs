//! The methods of a service and the replies of a mock run as any handler does: behind the digest check, the
//! hook and validation, and as tasks.

use std::sync::{Arc, Mutex};

use mcp_typestate::caps::{TasksExtension, Tools};
use mcp_typestate::protocol::CallToolResult;
use mcp_typestate::server::{Context, HandlerError, Invocation, Mock, Next, Outcome, ServerBuilder};
use mcp_typestate::{Client, Lock, Server, contract};
use serde_json::{Value, json};

use crate::service::library::{self, Borrow, borrow, prompts, templates};
use crate::service::{LOCK, builder, connect};
use crate::support::{Raw, client, stateless};

contract!(mod core_tasks = "tests/behaviour/tasks-2025.mcp.lock", service);
contract!(mod extension_tasks = "tests/behaviour/tasks-2026.mcp.lock", service);

type Seen = Arc<Mutex<Vec<String>>>;

/// Records each call, and refuses those that mention `banned`.
fn with_hook(builder: ServerBuilder, seen: &Seen) -> ServerBuilder {
    async fn audit(seen: Seen, call: Invocation, next: Next) -> Result<Outcome, HandlerError> {
        seen.lock().unwrap().push(format!("{} {}", call.method(), call.name().unwrap_or_default()));
        if call.arguments().contains("banned") { Err("refused".into()) } else { Ok(next.run().await) }
    }
    let seen = Arc::clone(seen);
    builder.hook(move |_: Context, call, next| audit(Arc::clone(&seen), call, next))
}

fn mock() -> Mock {
    let mock = library::mock();
    mock.on_tool(|_: Borrow| Ok(borrow::Output::new(1.0)))
        .on_prompt(|_: prompts::Greet| Ok("Hello".into()))
        .on_template(|_: templates::File| Ok("text".into()));
    mock
}

#[tokio::test]
async fn the_hook_runs_around_each_item() {
    let (seen, mock) = (Seen::default(), mock());
    let seen_by_mock = Arc::clone(&seen);
    mock.configure(move |server| with_hook(server, &seen_by_mock));
    mock.upgrade(&Lock::parse(LOCK).unwrap());
    for server in [with_hook(builder(), &seen).build().unwrap(), mock.server()] {
        let client = connect(&server).await;
        assert!(client.call(Borrow::new("banned", 1)).await.unwrap_err().to_string().contains("refused"));
        client.prompt(prompts::Greet::new()).await.unwrap();
        client.read(templates::File::new("a")).await.unwrap();
        assert_eq!(
            std::mem::take(&mut *seen.lock().unwrap()),
            ["tools/call borrow", "prompts/get greet", "resources/read book://{+path}"]
        );
    }
    assert_eq!(mock.calls_of::<Borrow>(), []);
}

#[cfg(feature = "validation")]
#[tokio::test]
async fn the_locked_schemas_are_enforced() {
    let mock = mock();
    mock.configure(ServerBuilder::validate_schemas);
    for server in [builder().validate_schemas().build().unwrap(), mock.server()] {
        let client = connect(&server).await;
        let error = client.call(Borrow::new("Emma", 31)).await.unwrap_err().to_string();
        assert!(error.contains("days") && error.contains("30"), "{error}");
        client.call(Borrow::new("Emma", 30)).await.unwrap();
    }
    assert_eq!(mock.calls_of::<Borrow>(), [Borrow::new("Emma", 30)]);

    mock.on_tool_named("borrow", |_| Ok(CallToolResult::new([]).structured_content(json!({"fee": "none"}))));
    let error = connect(&mock.server()).await.call(Borrow::new("Emma", 1)).await.unwrap_err().to_string();
    assert!(error.contains("does not fit the output schema"), "{error}");
}

#[tokio::test]
async fn a_call_for_another_definition_runs_nothing() {
    let mock = extension_tasks::mock();
    mock.on_tool(|_: extension_tasks::Index| Ok("mocked".into()));
    for server in [extension_server(), mock.server()] {
        let call = |digest: Value| async {
            let mut params = stateless(json!({"name": "index", "arguments": {"slowly": false}}), json!({}));
            params["_meta"]["mcp-typestate/ifMatch"] = Value::Array(vec![digest]);
            Raw::to(&server).call("tools/call", params).await
        };
        let refusal = call(json!("another")).await["error"]["data"]["mcp-typestate/mismatch"].take();
        let locked: Value = serde_json::from_str(include_str!("tasks-2026.mcp.lock")).unwrap();
        assert_eq!(refusal["definition"], locked["tools"]["index"]);
        let reply = call(refusal["digest"].clone()).await;
        assert_eq!(reply["result"]["_meta"]["mcp-typestate/checked"], true, "{reply}");
    }
    assert_eq!(mock.calls().len(), 1);
}

/// Says whether it ran in a task.
struct Indexer;

impl core_tasks::Service for Indexer {
    async fn index(
        &self,
        cx: core_tasks::Context,
        _: core_tasks::Index,
    ) -> Result<CallToolResult, HandlerError> {
        Ok(cx.task_id().map_or("call", |_| "task").into())
    }
}

impl extension_tasks::Service for Indexer {
    async fn index(
        &self,
        cx: extension_tasks::Context,
        index: extension_tasks::Index,
    ) -> Result<CallToolResult, HandlerError> {
        if index.slowly {
            cx.start_task().await?;
        }
        Ok(cx.task_id().map_or("call", |_| "task").into())
    }
}

fn extension_server() -> Server {
    Server::builder("s", "1").service(extension_tasks::service(Indexer)).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn in_2025_a_tool_runs_as_a_task_as_its_definition_says() {
    let service = Server::builder("s", "1").service(core_tasks::service(Indexer)).build().unwrap();
    let mock = core_tasks::mock();
    mock.on_tool(|_: core_tasks::Index| Ok("task".into()));
    let lock = Lock::read("tests/behaviour/tasks-2025.mcp.lock").unwrap();
    for server in [service.clone(), mock.server()] {
        assert_eq!(server.drift(&lock), []);
        let client = Client::builder("c", "1").connect_contract::<core_tasks::Contract>(server.in_memory());
        let task = client.await.unwrap().call_as_task(core_tasks::Index::new()).await.unwrap();
        assert_eq!(task.result().await.unwrap().text(), "task");
    }

    // The tool requires a task, so a newer client needs the extension, of which the lock says nothing.
    let newer = client().connect::<(Tools, TasksExtension)>(service.in_memory()).await.unwrap();
    let task = newer.tools_call_as_task::<TasksExtension>("index", ()).await.unwrap();
    assert_eq!(task.result().await.unwrap().text(), "task");
}

#[tokio::test(start_paused = true)]
async fn with_the_extension_a_method_chooses_to_start_a_task() {
    let server = extension_server();
    assert_eq!(server.drift(&Lock::read("tests/behaviour/tasks-2026.mcp.lock").unwrap()), []);
    let client = Client::builder("c", "1").connect_contract::<extension_tasks::Contract>(server.in_memory());
    let client = client.await.unwrap();
    for (slowly, expected) in [(true, "task"), (false, "call")] {
        let task = client.call_as_task(extension_tasks::Index::new(slowly)).await.unwrap();
        assert_eq!(task.result().await.unwrap().text(), expected);
    }
}
