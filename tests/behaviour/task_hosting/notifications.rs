//! What a client is told of a task without asking.

use mcp_typestate::caps::{TasksExtension, TasksRequestsToolsCall, Tools};
use mcp_typestate::protocol::TaskStatus;

use super::*;
use crate::support::{ERAS, at};

async fn count(cx: Cx, _: NoArguments) -> Result<String, HandlerError> {
    wait(1).await;
    for step in 1..=20_000 {
        cx.progress(Progress::new(step).message(format!("step {step}"))).await;
    }
    wait(5).await;
    Ok("counted".to_owned())
}

#[tokio::test(start_paused = true)]
async fn our_client_follows_a_task_in_both_systems() {
    macro_rules! check {
        ($revision:ident, $system:ident, $statuses:expr) => {
            let client = at($revision).connect::<(Tools, $system)>(server().in_memory()).await.unwrap();
            let task = client.tools_call_as_task::<$system>("work", json!({"seconds": 5})).await.unwrap();
            settle().await;
            let mut updates = task.updates().await.unwrap();
            for status in $statuses {
                assert_eq!(updates.next().await.unwrap().unwrap().status, status);
            }
        };
    }
    check!(CORE, TasksRequestsToolsCall, [TaskStatus::Completed]);
    check!(EXTENSION, TasksExtension, [TaskStatus::Working, TaskStatus::Completed]);
}

#[tokio::test(start_paused = true)]
async fn progress_is_sent_in_2025_and_not_with_the_extension() {
    for (revision, expected) in [(CORE, 1), (EXTENSION, 0)] {
        let mut caller = Caller::to(&server(), revision).await;
        let call = json!({"name": "work", "task": {}, "_meta": {"progressToken": 9}});
        let created = caller.call("tools/call", call).await;
        settle().await;
        caller.call("tools/list", json!({})).await;
        caller.others.retain(|message| message["method"] == "notifications/progress");
        assert_eq!(caller.others.len(), expected);
        for progress in &caller.others {
            assert_eq!(progress["params"]["progressToken"], 9);
            assert_eq!(progress["params"]["_meta"][RELATED]["taskId"], created["result"]["task"]["taskId"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_goes_on_while_its_client_reads_nothing() {
    let server = builder(&Arc::default()).task_tool("count", "", count).build().unwrap();
    for revision in ERAS {
        let mut stalled = Caller::to(&server, revision).await;
        let call = json!({"name": "count", "task": {}, "_meta": {"progressToken": 9}});
        let created = stalled.call("tools/call", call).await["result"].take();
        let id = created.get("task").unwrap_or(&created)["taskId"].as_str().unwrap();
        let mut other = Caller::to(&server, revision).await;
        wait(3).await;
        assert_eq!(other.get(id).await["statusMessage"], "step 20000");
        wait(5).await;
        assert_eq!(text(&other.outcome(id).await), "counted");
        stalled.get(id).await;
        assert!(stalled.others.len() < 2000, "{} notifications were queued", stalled.others.len());
    }
}

#[tokio::test(start_paused = true)]
async fn a_subscription_has_only_the_callers_own_tasks() {
    let server = server();
    let mut ada = Caller::new(connect_as("ada", &server), EXTENSION).await;
    let mut bob = Caller::new(connect_as("bob", &server), EXTENSION).await;
    let of_ada = ada.start("work", json!({"seconds": 1})).await;
    let of_bob = bob.start("work", json!({"seconds": 2})).await;
    let filter = |ids: Value| json!({"notifications": {"taskIds": ids}});
    bob.send("listen", "subscriptions/listen", filter(json!([of_ada, of_bob, of_bob, "made up"]))).await;
    let mut ids = [&of_ada, &of_bob];
    ids.sort();
    assert_eq!(bob.raw.next().await["params"]["notifications"], json!({"taskIds": ids}));
    for status in ["working", "completed"] {
        let update = bob.raw.next().await;
        assert_eq!(update["method"], "notifications/tasks");
        assert_eq!(
            (&update["params"]["taskId"], &update["params"]["status"]),
            (&json!(of_bob), &json!(status))
        );
        assert_eq!(update["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], "listen");
        assert_eq!(update["params"]["result"].is_object(), status == "completed");
    }
    assert_eq!(bob.raw.try_next().await, None);

    let too_many = vec![of_bob; mcp_typestate::Limits::default().subscriptions + 1];
    assert_error(&bob.call("subscriptions/listen", filter(json!(too_many))).await, -32602, "name fewer");
    bob.capabilities = json!({});
    assert_error(&bob.call("subscriptions/listen", filter(json!([of_ada]))).await, -32021, TASKS);
}
