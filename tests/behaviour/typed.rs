//! Calls with a contract's types, other than a plain call of a tool.

use mcp_typestate::client::TypedTask;
use mcp_typestate::negotiation::{ItemKind, Reason};
use mcp_typestate::protocol::TaskStatus;
use mcp_typestate::{Client, Error, TypedTaskTool, TypedTemplate, contract};
use serde_json::{Value, json};
use static_assertions::assert_not_impl_any;

use crate::support::{Fake, reason};

use library::{prompts, templates};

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

/// The parameter `key` of each request that was sent with `method`.
fn sent(fake: &Fake, method: &str, key: &str) -> Vec<Value> {
    fake.log.of(method).iter().map(|request| request["params"][key].clone()).collect()
}

/// Lists the prompts with `review` as `change` leaves it.
fn change_review(fake: &Fake, change: impl Fn(&mut Value)) {
    let mut all = locked("prompts");
    change(&mut all[0]);
    fake.answer("prompts/list", json!({"prompts": all}));
}

#[tokio::test(start_paused = true)]
async fn a_prompt_is_fetched_with_its_arguments() {
    let fake = server();
    let fetched = connect(&fake).await.prompt(prompts::Review::new("Emma", "Austen")).await.unwrap();
    assert_eq!(fetched.description.as_deref(), Some("Fetched."));
    assert_eq!(sent(&fake, "prompts/get", "name"), ["review"]);
    assert_eq!(sent(&fake, "prompts/get", "arguments"), [json!({"title": "Emma", "author": "Austen"})]);
}

#[tokio::test(start_paused = true)]
async fn a_template_is_read_at_a_uri_that_no_value_can_leave() {
    let fake = server();
    let client = connect(&fake).await;
    let book = templates::Book::new("old novels", "7?page=1").with_page("..");
    assert_eq!(book.uri(), "books://old%20novels/7%3Fpage%3D1?page=..");
    assert_eq!(client.read(book.clone()).await.unwrap().contents.len(), 1);
    client.read(templates::ScannedFile::new(vec!["a".into(), "b.png".into()])).await.unwrap();

    let error = client.read(templates::Book::new("..", "7")).await.unwrap_err();
    assert!(matches!(&error, Error::InvalidCall(why) if why.contains("`shelf` has a `..`")), "{error}");
    assert_eq!(sent(&fake, "resources/read", "uri"), [&book.uri(), "scans://root/a/b.png"]);
}

#[tokio::test(start_paused = true)]
async fn a_changed_prompt_and_a_missing_template_refuse_only_a_contract_that_has_them() {
    contract!(mod part = "tests/contract/library.mcp.lock", only = [book, scan]);
    let fake = server();
    change_review(&fake, |review| review["arguments"][0]["name"] = "name".into());
    fake.answer("resources/templates/list", json!({"resourceTemplates": locked("resourceTemplates")[..1]}));

    let builder = || Client::builder("test", "1");
    let error = builder().connect_contract::<library::Contract>(fake.start()).await.unwrap_err();
    let missing: Vec<_> =
        error.missing().iter().map(|item| (item.kind, item.name.as_str(), item.reason)).collect();
    assert_eq!(
        missing,
        [
            (ItemKind::Prompt, "review", Reason::ChangedSinceApproval),
            (ItemKind::Template, "scans://root{/path*}", Reason::NotAdvertised)
        ]
    );
    let client = builder().connect_contract::<part::Contract>(fake.start()).await.unwrap();
    client.read(part::templates::Book::new("a", "7")).await.unwrap();
    assert!(client.try_with::<library::Review>().is_ok());
    assert!(client.try_with::<prompts::Review>().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_contract_accepts_what_its_lock_accepts() {
    let fake = server();
    change_review(&fake, |review| review["description"] = "Praises a book.".into());
    let client = connect(&fake).await;
    client.prompt(prompts::Review::new("Emma", "Austen")).await.unwrap();
    assert_eq!(client.prompts_list().await.unwrap()[0].description.as_deref(), Some("Reviews a book."));

    change_review(&fake, |review| review["arguments"][1]["required"] = true.into());
    client.recheck().await.unwrap();
    let refused = client.prompt(prompts::Review::new("Emma", "Austen")).await;
    assert_eq!(reason(refused), Reason::ChangedSinceApproval);
    assert_eq!(fake.log.of("prompts/get").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_type_holds_its_item_to_its_definition_under_any_policy() {
    let fake = server();
    let client = crate::support::client().connect::<library::Contract>(fake.start()).await.unwrap();
    change_review(&fake, |review| review["arguments"][0]["name"] = "name".into());
    fake.answer("resources/templates/list", json!({"resourceTemplates": []}));
    client.recheck().await.unwrap();
    assert_eq!(reason(client.prompt(prompts::Review::new("a", "b")).await), Reason::ChangedSinceApproval);
    assert_eq!(reason(client.read(templates::Book::new("a", "7")).await), Reason::NotAdvertised);
    assert!(fake.log.of("prompts/get").is_empty() && fake.log.of("resources/read").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_runs_only_as_a_task_gives_a_typed_result() {
    let fake = server();
    let client = connect(&fake).await;
    assert_eq!(reason(client.call(library::Index::new("a")).await), Reason::NotAdvertised);
    assert!(fake.log.of("tools/call").is_empty());

    let task = client.call_as_task(library::Index::new("a")).await.unwrap();
    assert_eq!(sent(&fake, "tools/call", "arguments"), [json!({"shelf": "a"})]);
    assert_eq!(sent(&fake, "tools/call", "task"), [json!({})]);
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
    assert_eq!(task.await.unwrap().id, "m1");
}
