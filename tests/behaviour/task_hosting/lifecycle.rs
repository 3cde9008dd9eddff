//! What is advertised, which calls become tasks, how a task ends, and who can see it.

use mcp_typestate::caps::{TasksExtension, TasksList, TasksRequestsToolsCall, Tools, ToolsListChanged};
use mcp_typestate::protocol::{TaskSupport, Tool, ToolExecution};
use mcp_typestate::server::schema_for;

use super::*;
use crate::support::{ERAS, at};

fn tool(name: &str, support: TaskSupport) -> Tool {
    Tool::new(name, schema_for::<Work>()).execution(ToolExecution::new().task_support(support))
}

#[tokio::test(start_paused = true)]
async fn a_task_tool_advertises_the_system_of_each_revision_and_nothing_else_does() {
    let without = Server::builder("s", "1").state(Arc::default()).task_limits(TaskLimits::default());
    let without = without.define_tool(tool("work", TaskSupport::Optional), work).build().unwrap();
    for revision in Revision::ALL.iter().copied() {
        let advertised = async |server: &Server| {
            let client = at(revision).connect::<Tools>(server.in_memory()).await.unwrap();
            assert_eq!(client.tools_call("work", ()).await.unwrap().text(), "done");
            Value::from(client.record().server.capabilities.clone())
        };
        let expected = match revision {
            CORE => {
                json!({"tools": {}, "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}})
            }
            EXTENSION => json!({"tools": {}, "extensions": {TASKS: {}}}),
            _ => json!({"tools": {}}),
        };
        assert_eq!(advertised(&server()).await, expected);
        assert_eq!(advertised(&without).await, json!({"tools": {}}));

        let mut caller = Caller::to(&without, revision).await;
        assert_eq!(text(&caller.try_start("work", json!({})).await), "done");
        assert_eq!(caller.about("tasks/get", "1").await["error"]["code"], -32601);
    }
}

#[tokio::test(start_paused = true)]
async fn our_client_runs_one_handler_in_both_systems_after_connecting_again() {
    let server = Server::builder("s", "1").task_tool("id", "", |cx: Context, _: NoArguments| async move {
        wait(5).await;
        Ok(cx.task_id().unwrap_or("none").to_owned())
    });
    let server = server.build().unwrap();
    macro_rules! check {
        ($revision:ident, $system:ident) => {
            let connect = || at($revision).connect::<(Tools, $system)>(server.in_memory());
            let client = connect().await.unwrap();
            assert_eq!(client.tools_call("id", ()).await.unwrap().text(), "none");
            let id = client.tools_call_as_task::<$system>("id", ()).await.unwrap().id().unwrap().to_owned();
            client.close().await;
            let client = connect().await.unwrap();
            assert_eq!(client.task::<$system>(&id).result().await.unwrap().text(), id);
        };
    }
    check!(CORE, TasksRequestsToolsCall);
    check!(EXTENSION, TasksExtension);
}

#[tokio::test(start_paused = true)]
async fn a_task_is_described_in_the_words_of_its_system() {
    for (revision, ttl, poll) in [(CORE, "ttl", "pollInterval"), (EXTENSION, "ttlMs", "pollIntervalMs")] {
        let mut caller = Caller::to(&server(), revision).await;
        let id = caller.start("work", json!({"seconds": 5})).await;
        let mut task = caller.get(&id).await;
        let members = task.as_object_mut().unwrap();
        for key in ["createdAt", "lastUpdatedAt"] {
            let shape = members.remove(key).unwrap().as_str().unwrap().replace(char::is_numeric, "0");
            assert_eq!(shape, "0000-00-00T00:00:00.000Z");
        }
        if revision == EXTENSION {
            assert_eq!(members.remove("resultType").unwrap(), "complete");
            members.remove("_meta").unwrap();
        }
        let expected =
            json!({"taskId": id, "status": "working", "statusMessage": "busy", ttl: 3_600_000, poll: 500});
        assert_eq!(task, expected);

        wait(5).await;
        assert_eq!(caller.get(&id).await["status"], "completed");
        let outcome = caller.outcome(&id).await;
        assert_eq!(text(&outcome), "done");
        let related = if revision == CORE { json!({"taskId": id}) } else { Value::Null };
        assert_eq!(outcome["result"]["_meta"][RELATED], related);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_ends_as_its_system_says() {
    for (revision, of_tool_error) in [(CORE, "failed"), (EXTENSION, "completed")] {
        let mut caller = Caller::to(&server(), revision).await;
        let id = caller.start("work", json!({"failure": "tool"})).await;
        assert_eq!(caller.get(&id).await["status"], of_tool_error);
        let outcome = caller.outcome(&id).await;
        assert_eq!((text(&outcome), &outcome["result"]["isError"]), ("it broke", &json!(true)));

        for (failure, code, words) in [("rpc", 7, "seven"), ("panic", -32603, "panicked")] {
            let id = caller.start("work", json!({"failure": failure})).await;
            assert_eq!(caller.get(&id).await["status"], "failed");
            assert_error(&caller.outcome(&id).await, code, words);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_cannot_reach_its_handler_is_answered_as_any_other() {
    let server = builder(&Arc::default()).task_limits(limits(|limits| limits.tasks = 1)).build().unwrap();
    let mut caller = Caller::to(&server, EXTENSION).await;
    assert!(text(&caller.try_start("work", json!({"seconds": "x"})).await).contains("seconds"));
    caller.capabilities = json!({"extensions": {TASKS: {}}});
    assert_error(&caller.try_start("interview", json!({})).await, -32021, "elicitation");

    // Those left the one place free. In 2025-11-25 a result must come as a task, even this one.
    let mut caller = Caller::to(&server, CORE).await;
    let id = caller.start("work", json!({"seconds": "x"})).await;
    assert_eq!(caller.get(&id).await["status"], "failed");
    assert!(text(&caller.outcome(&id).await).contains("seconds"));
}

#[tokio::test(start_paused = true)]
async fn each_tool_runs_as_its_task_support_says() {
    let mut builder = builder(&Arc::default()).define_task_tool(tool("must", TaskSupport::Required), work);
    let handle = builder.handle::<ToolsListChanged>();
    let server = builder.build().unwrap();
    let late = |_: Context, _: NoArguments| std::future::pending::<Result<String, HandlerError>>();
    handle.add_tool(tool("late", TaskSupport::Optional), late).unwrap();
    handle.relay_tool(tool("relayed", TaskSupport::Optional), |_: Context, _| std::future::pending());
    let without_task = |name| json!({"name": name});

    let mut core = Caller::to(&server, CORE).await;
    assert_error(&core.try_start("plain", json!({})).await, -32601, "leave out `task`");
    assert_error(&core.call("tools/call", without_task("must")).await, -32601, "add `task`");
    assert_eq!(text(&core.call("tools/call", without_task("work")).await), "done");
    assert_error(&core.call("tools/call", json!({"name": "work", "task": 1})).await, -32602, "an object");
    core.start("must", json!({})).await;
    core.start("late", json!({})).await;
    core.start("relayed", json!({})).await;

    let mut extension = Caller::to(&server, EXTENSION).await;
    assert_eq!(text(&extension.try_start("plain", json!({})).await), "done");
    assert_eq!(extension.call("tools/call", without_task("work")).await["result"]["resultType"], "task");
    let id = extension.start("late", json!({})).await;
    extension.capabilities = json!({});
    assert_eq!(text(&extension.try_start("work", json!({})).await), "done");
    assert_error(&extension.try_start("must", json!({})).await, -32021, TASKS);
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_error(&extension.about(method, &id).await, -32021, TASKS);
    }

    let mut older = Caller::to(&server, Revision::V2025_06_18).await;
    assert_eq!(text(&older.try_start("must", json!({})).await), "done");
}

#[tokio::test(start_paused = true)]
async fn the_methods_of_the_other_system_do_not_exist() {
    for (revision, method) in [(CORE, "tasks/update"), (EXTENSION, "tasks/result"), (EXTENSION, "tasks/list")]
    {
        let mut caller = Caller::to(&server(), revision).await;
        let id = caller.start("work", json!({})).await;
        assert_error(&caller.about(method, &id).await, -32601, method);
        assert_error(&caller.call("tasks/get", json!({"taskId": 1})).await, -32602, "must be a string");
    }
}

#[tokio::test(start_paused = true)]
async fn only_tasks_cancel_stops_a_task() {
    for revision in ERAS {
        let runs = Arc::default();
        let mut caller = Caller::to(&builder(&runs).build().unwrap(), revision).await;
        let id = caller.start("work", json!({"seconds": 60})).await;
        caller.raw.send(json!({"method": "notifications/cancelled", "params": {"requestId": "call"}})).await;
        wait(1).await;
        assert_eq!(runs.counts(), (1, 0));

        let cancelled = caller.about("tasks/cancel", &id).await;
        settle().await;
        assert_eq!(runs.counts(), (1, 1));
        assert_eq!(caller.get(&id).await["status"], "cancelled");
        let again = caller.about("tasks/cancel", &id).await;
        if revision == CORE {
            assert_eq!(cancelled["result"]["status"], "cancelled");
            assert_error(&again, -32602, "has ended");
            assert_error(&caller.outcome(&id).await, -32602, "was cancelled");
        } else {
            assert_eq!((&cancelled["result"]["resultType"], &again), (&json!("complete"), &cancelled));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_deals_with_cancellation_runs_on_and_its_result_is_discarded() {
    let runs = Arc::default();
    let server = builder(&runs).task_tool("tidy", "", |cx: Cx, _: NoArguments| async move {
        cx.cancellation().cancelled().await;
        work(cx, Work { seconds: 1, ..Work::default() }).await
    });
    let mut caller = Caller::to(&server.build().unwrap(), EXTENSION).await;
    let id = caller.start("tidy", json!({})).await;
    caller.about("tasks/cancel", &id).await;
    wait(2).await;
    assert_eq!(runs.counts(), (1, 1));
    assert_eq!(caller.get(&id).await["status"], "cancelled");
}

#[tokio::test(start_paused = true)]
async fn to_anyone_else_a_task_does_not_exist() {
    let server = server();
    for (revision, other_revision, methods) in [
        (CORE, EXTENSION, ["tasks/get", "tasks/cancel", "tasks/result"]),
        (EXTENSION, CORE, ["tasks/get", "tasks/cancel", "tasks/update"]),
    ] {
        let id = Caller::new(connect_as("ada", &server), revision).await.start("interview", json!({})).await;
        for stream in [connect_as("bob", &server), connect_as("", &server), server.in_memory()] {
            let mut other = Caller::new(stream, revision).await;
            for method in methods {
                let reply = other.call(method, json!({"taskId": id, "inputResponses": {}})).await;
                assert_error(&reply, -32602, &format!("there is no task `{id}`; it may have expired"));
            }
        }
        let mut in_other_system = Caller::new(connect_as("ada", &server), other_revision).await;
        assert_error(&in_other_system.about("tasks/get", &id).await, -32602, "there is no task");
        let mut owner = Caller::new(connect_as("ada", &server), revision).await;
        assert_eq!(owner.get(&id).await["status"], "input_required");
    }
}

#[tokio::test(start_paused = true)]
async fn the_list_has_the_tasks_of_the_caller_or_of_the_anonymous_session() {
    let server = builder(&Arc::default()).page_size(2).build().unwrap();
    let connect = async |stream| at(CORE).connect::<(Tools, TasksRequestsToolsCall, TasksList)>(stream).await;
    let mut started = Vec::new();
    for stream in
        [connect_as("ada", &server), connect_as("bob", &server), server.in_memory(), server.in_memory()]
    {
        let (client, mut ids) = (connect(stream).await.unwrap(), Vec::new());
        for _ in 0..5 {
            let task = client.tools_call_as_task::<TasksRequestsToolsCall>("work", ()).await.unwrap();
            ids.push(task.id().unwrap().to_owned());
        }
        ids.sort();
        started.push((client, ids));
    }
    started.push((connect(connect_as("ada", &server)).await.unwrap(), started[0].1.clone()));
    for (client, ids) in started {
        assert_eq!(
            Vec::from_iter(client.tasks_list().await.unwrap().into_iter().map(|task| task.task_id)),
            ids
        );
    }
    let reply = Caller::to(&server, CORE).await.call("tasks/list", json!({"cursor": "x"})).await;
    assert_error(&reply, -32602, "list again");
}

#[test]
fn mistakes_in_the_builder_are_named() {
    let builder = builder(&Arc::default()).define_task_tool(tool("never", TaskSupport::Forbidden), work);
    assert_eq!(
        builder.defer_task("plain").defer_task("absent").build().unwrap_err().to_string(),
        "the server cannot be built: the task tool `never` forbids tasks; add it with `define_tool`; \
         `defer_task` names `plain`; add that task tool before it; \
         `defer_task` names `absent`; add that task tool before it"
    );
}
