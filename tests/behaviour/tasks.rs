//! Tool calls as tasks, in both systems.

use mcp_typestate::caps::{TasksCancel, TasksExtension, TasksList, TasksRequestsToolsCall, Tools};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::TaskStatus;
use mcp_typestate::{Error, Policy};
use serde_json::{Value, json};

use crate::support::{Fake, client, reason, result, tool, with};

fn task(status: &str) -> Value {
    json!({"taskId": "t1", "status": status, "ttl": null, "pollInterval": 5})
}

fn with_extension() -> Fake {
    let fake = Fake::stateless(json!({"tools": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}));
    fake.tools([tool("t")])
        .answer("tools/call", json!({"resultType": "task", "taskId": "t1", "status": "working"}));
    fake
}

#[tokio::test(start_paused = true)]
async fn the_core_system_of_2025_11_25() {
    let fake = Fake::handshake(
        json!({"tools": {}, "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}}),
    );
    fake.tools([tool("plain"), json!({"name": "long", "execution": {"taskSupport": "required"}})])
        .answer("tools/call", json!({"task": task("working")}))
        .answer("tasks/get", task("working"))
        .answer("tasks/cancel", task("cancelled"))
        .answer("tasks/list", json!({"tasks": [task("working")]}))
        .answer("tasks/result", json!({"content": [{"type": "text", "text": "report"}]}));
    let client = client()
        .connect::<(Tools, TasksRequestsToolsCall, TasksCancel, TasksList)>(fake.start())
        .await
        .unwrap();
    assert_eq!(reason(client.tools_call("long", ()).await), Reason::NotAdvertised);
    assert_eq!(
        reason(client.tools_call_as_task::<TasksRequestsToolsCall>("plain", ()).await),
        Reason::NotAdvertised
    );

    let running = client.tools_call_as_task::<TasksRequestsToolsCall>("long", ()).await.unwrap();
    assert_eq!(
        fake.log.of("tools/call").iter().map(|call| &call["params"]["task"]).collect::<Vec<_>>(),
        [&json!({})]
    );
    assert_eq!((running.id(), running.state().await.unwrap().poll_interval_ms), (Some("t1"), Some(5)));
    let mut updates = running.updates().await.unwrap();
    fake.send(json!({"method": "notifications/tasks/status", "params": task("completed")})).await;
    assert_eq!(updates.next().await.unwrap().unwrap().status, TaskStatus::Completed);
    assert_eq!(client.task::<TasksRequestsToolsCall>("t1").result().await.unwrap().text(), "report");
    assert_eq!(client.tasks_list().await.unwrap().len(), 1);
    running.cancel().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_extension_polls_answers_once_and_is_advertised_only_for_tasks() {
    let (fake, mut polls) = (with_extension(), 0);
    fake.answer("tasks/update", json!({})).on("tasks/get", move |request| {
        polls += 1;
        result(request, match polls {
            1 => json!({"taskId": "t1", "status": "working", "pollIntervalMs": 0}),
            2 | 3 => json!({"taskId": "t1", "status": "input_required", "inputRequests": {"r": {"method": "roots/list"}}}),
            _ => json!({"taskId": "t1", "status": "completed", "result": {"content": [{"type": "text", "text": "report"}]}}),
        })
    });
    let client = client()
        .on_roots(|| async { Ok(Vec::new()) })
        .connect::<(Tools, TasksExtension)>(fake.start())
        .await
        .unwrap();
    assert_eq!(
        client.tools_call_as_task::<TasksExtension>("t", ()).await.unwrap().result().await.unwrap().text(),
        "report"
    );
    let [update] = &fake.log.of("tasks/update")[..] else { panic!("not one update") };
    assert_eq!(update["params"]["inputResponses"], json!({"r": {"roots": []}}));
    for request in fake.log.all() {
        let advertised =
            request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"]
                .is_object();
        assert_eq!(advertised, !matches!(request["method"].as_str(), Some("server/discover" | "tools/list")));
    }
}

#[tokio::test(start_paused = true)]
async fn with_the_extension_a_task_may_fail_be_cancelled_or_never_begin() {
    let fake = with_extension();
    let client =
        with(Policy::allow_tools(["t"])).connect::<(Tools, TasksExtension)>(fake.start()).await.unwrap();
    assert_eq!(reason(client.tools_call_as_task::<TasksExtension>("other", ()).await), Reason::NotAllowed);
    let running = client.tools_call_as_task::<TasksExtension>("t", ()).await.unwrap();
    fake.answer(
        "tasks/get",
        json!({"taskId": "t1", "status": "failed", "error": {"code": 7, "message": "no"}}),
    );
    assert!(matches!(running.result().await, Err(Error::Rpc(error)) if error.code == 7));
    fake.answer("tasks/get", task("cancelled"));
    assert!(matches!(running.result().await, Err(Error::TaskCancelled)));
    fake.answer("tasks/get", task("working"));
    assert!(matches!(running.result().await, Err(Error::Timeout { .. })));

    fake.tools([tool("t")]);
    let answered = client.tools_call_as_task::<TasksExtension>("t", ()).await.unwrap();
    assert_eq!((answered.id(), answered.result().await.unwrap().text()), (None, "done".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn in_the_core_system_an_answer_names_its_task_and_no_notification_cancels_one() {
    let fake = Fake::handshake(json!({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}));
    fake.tools([json!({"name": "long", "execution": {"taskSupport": "required"}})]).ignore("tools/call");
    let builder = client().on_roots(|| async { Ok(Vec::new()) });
    let client = builder.connect::<(Tools, TasksRequestsToolsCall)>(fake.start()).await.unwrap();
    let started = client.tools_call_as_task::<TasksRequestsToolsCall>("long", ()).await;
    assert!(matches!(started, Err(Error::Timeout { .. })));

    let meta = json!({"io.modelcontextprotocol/related-task": {"taskId": "t1"}});
    fake.send(json!({"id": "r", "method": "roots/list", "params": {"_meta": meta}})).await;
    assert_eq!(fake.log.reply_to("r")["result"], json!({"roots": [], "_meta": meta}));
    assert!(fake.log.of("notifications/cancelled").is_empty());
}
