//! Calls with a contract's types, other than a plain call of a tool.

use mcp_typestate::client::TypedTask;
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::TaskStatus;
use mcp_typestate::{Client, Error, TypedTaskTool, contract};
use serde_json::{Value, json};
use static_assertions::assert_not_impl_any;

use crate::support::{Fake, reason};

contract!(mod library = "tests/contract/library.mcp.lock");
contract!(mod mail = "tests/contract/project.mcp.lock", server = "my-mail");

assert_not_impl_any!(library::Review: TypedTaskTool);

/// The definitions in one section of the lock.
fn locked(section: &str) -> Vec<Value> {
    let lock: Value = serde_json::from_str(include_str!("../contract/library.mcp.lock")).unwrap();
    lock[section].as_object().unwrap().values().cloned().collect()
}

fn server() -> Fake {
    let tasks = json!({"cancel": {}, "requests": {"tools": {"call": {}}}});
    let fake = Fake::handshake(json!({"tools": {}, "prompts": {}, "resources": {}, "tasks": tasks}));
    let task = json!({"taskId": "t1", "status": "working", "ttl": null});
    fake.tools(locked("tools"))
        .answer("prompts/list", json!({"prompts": locked("prompts")}))
        .answer("prompts/get", json!({"description": "Fetched.", "messages": []}))
        .answer("resources/templates/list", json!({"resourceTemplates": locked("resourceTemplates")}))
        .answer("resources/read", json!({"contents": [{"uri": "books://a/7", "text": "Emma"}]}))
        .answer("tools/call", json!({"task": task}))
        .answer("tasks/get", task.clone())
        .answer("tasks/cancel", task)
        .answer("tasks/result", json!({"content": [], "structuredContent": {"books": 3}}));
    fake
}

async fn connect(fake: &Fake) -> Client<library::Contract, library::Revision> {
    Client::builder("test", "1").connect_contract::<library::Contract>(fake.start()).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_runs_only_as_a_task_gives_a_typed_result() {
    let fake = server();
    let client = connect(&fake).await;
    assert_eq!(reason(client.call(library::Index::new("a")).await), Reason::NotAdvertised);
    assert!(fake.log.of("tools/call").is_empty());

    let task = client.call_as_task(library::Index::new("a")).await.unwrap();
    let sent = &fake.log.of("tools/call")[0]["params"];
    assert_eq!((&sent["arguments"], &sent["task"]), (&json!({"shelf": "a"}), &json!({})));
    assert_eq!(task.state().await.unwrap().status, TaskStatus::Working);
    assert_eq!(task.result().await.unwrap().books, 3);
    task.cancel().await.unwrap();

    let found = TypedTask::<library::Index, _, _>::from(client.task(task.id().unwrap()));
    assert_eq!(found.result().await.unwrap().books, 3);
    fake.answer("tasks/result", json!({"content": [], "isError": true}));
    assert!(matches!(found.result().await, Err(Error::ToolFailed(_))));
    fake.answer("tasks/result", json!({"content": [], "structuredContent": {"books": "many"}}));
    assert!(found.result().await.unwrap_err().to_string().contains("`books` is not an integer"));
}

#[tokio::test(start_paused = true)]
async fn a_task_is_not_started_for_a_tool_that_has_changed() {
    let fake = server();
    let client = crate::support::client().connect::<library::Contract>(fake.start()).await.unwrap();
    let mut tools = locked("tools");
    tools[0]["inputSchema"]["properties"]["shelf"]["type"] = "integer".into();
    fake.tools(tools);
    client.recheck().await.unwrap();
    assert_eq!(reason(client.call_as_task(library::Index::new("a")).await), Reason::ChangedSinceApproval);
    assert!(fake.log.of("tools/call").is_empty());
}

#[tokio::test(start_paused = true)]
async fn with_the_extension_any_tool_can_run_as_a_task() {
    let lock: Value = serde_json::from_str(include_str!("../contract/project.mcp.lock")).unwrap();
    let fake = Fake::stateless(json!({"tools": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}));
    let result = json!({"content": [], "structuredContent": {"id": "m1"}});
    fake.tools([lock["servers"]["my-mail"]["tools"]["send"].clone()])
        .answer("tools/call", json!({"resultType": "task", "taskId": "t1", "status": "working"}))
        .answer("tasks/get", json!({"taskId": "t1", "status": "completed", "result": result}));
    let client = Client::builder("test", "1").connect_contract::<mail::Contract>(fake.start()).await.unwrap();
    let task = client.call_as_task(mail::SendTool::new()).await.unwrap();
    assert_eq!(task.result().await.unwrap().id, "m1");
}
