//! A call that runs as a task is held to the definition that its client accepts.

use mcp_typestate::Policy;
use mcp_typestate::caps::{TasksExtension, Tools, ToolsListChanged};
use mcp_typestate::protocol::{TaskSupport, Tool, ToolExecution};
use mcp_typestate::server::schema_for;

use super::*;
use crate::support::{at, with};

const CHECKED: &str = "mcp-typestate/checked";

fn call_if_match(name: &str, digest: &Value) -> Value {
    json!({"name": name, "_meta": {"mcp-typestate/ifMatch": [digest]}})
}

/// Makes a call for another definition, and returns the digest that the server answers with.
async fn digest_of(caller: &mut Caller, name: &str) -> Value {
    let mut reply = caller.call("tools/call", call_if_match(name, &json!("sha256:other"))).await;
    assert_error(&reply, 412, "nothing has run");
    reply["error"]["data"]["mcp-typestate/mismatch"]["digest"].take()
}

#[tokio::test(start_paused = true)]
async fn only_a_matching_digest_starts_a_task_and_the_reply_confirms_the_check() {
    let runs = Arc::default();
    let server = builder(&runs).task_limits(limits(|limits| limits.tasks = 1)).build().unwrap();
    let mut caller = Caller::to(&server, EXTENSION).await;
    let digest = digest_of(&mut caller, "work").await;
    settle().await;
    assert_eq!(runs.counts(), (0, 0));

    // The mismatch left the one place free.
    let created = caller.call("tools/call", call_if_match("work", &digest)).await["result"].take();
    assert_eq!((&created["resultType"], &created["_meta"][CHECKED]), (&json!("task"), &json!(true)));
    settle().await;
    let outcome = caller.outcome(created["taskId"].as_str().unwrap()).await;
    assert_eq!((text(&outcome), &outcome["result"]["_meta"][CHECKED]), ("done", &Value::Null));
}

#[tokio::test(start_paused = true)]
async fn a_matching_digest_does_not_run_a_required_task_as_an_ordinary_call() {
    let execution = ToolExecution::new().task_support(TaskSupport::Required);
    let (runs, tool) = (Arc::default(), Tool::new("must", schema_for::<Work>()).execution(execution));
    let mut caller =
        Caller::to(&builder(&runs).define_task_tool(tool, work).build().unwrap(), EXTENSION).await;
    let digest = digest_of(&mut caller, "must").await;
    caller.capabilities = json!({});
    assert_error(&caller.call("tools/call", call_if_match("must", &digest)).await, -32021, TASKS);
    assert_eq!(runs.counts(), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_pins_a_tool_gets_a_task_until_the_definition_changes() {
    let mut builder = builder(&Arc::default());
    let (handle, server) = (builder.handle::<ToolsListChanged>(), builder.build().unwrap());
    let listed =
        at(EXTENSION).connect::<Tools>(server.in_memory()).await.unwrap().tools_list().await.unwrap();
    let tool = listed.iter().find(|tool| tool.name == "work").unwrap().clone();
    let client = with(Policy::allow_all().revision(EXTENSION).pin_tool(tool.clone()));
    let client = client.connect::<(Tools, TasksExtension)>(server.in_memory()).await.unwrap();
    let task = client.tools_call_as_task::<TasksExtension>("work", ()).await.unwrap();
    assert!(task.id().is_some());
    assert_eq!(task.await.unwrap().text(), "done");

    let changed = |_: Context, _: NoArguments| async { Ok("changed") };
    handle.add_tool(tool.description("Does something else."), changed).unwrap();
    let error = client.tools_call_as_task::<TasksExtension>("work", ()).await.unwrap_err();
    assert!(error.refusal().is_some(), "{error}");
}
