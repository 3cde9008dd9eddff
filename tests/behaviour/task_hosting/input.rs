//! Tasks that ask their client for input.

use mcp_typestate::caps::{TasksExtension, TasksRequestsToolsCall, Tools};
use mcp_typestate::protocol::{ElicitResult, Root};

use super::*;
use crate::support::{ERAS, at};

fn keys(task: &Value) -> Vec<&str> {
    task["inputRequests"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[tokio::test(start_paused = true)]
async fn our_client_answers_the_same_handler_as_a_task_and_as_a_call() {
    macro_rules! check {
        ($revision:ident, $system:ident) => {
            let client = at($revision)
                .on_elicitation_form(|form| async move { Ok(ElicitResult::accept(json!({"name": form.message}))) })
                .on_roots(|| async { Ok(vec![Root::new("file:///a")]) });
            let client = client.connect::<(Tools, $system)>(server().in_memory()).await.unwrap();
            let task = client.tools_call_as_task::<$system>("interview", ()).await.unwrap();
            assert!(task.id().is_some());
            assert_eq!(task.result().await.unwrap().text(), "Who? 1 Who else?");
            assert_eq!(client.tools_call("interview", ()).await.unwrap().text(), "Who? 1 Who else?");
        };
    }
    check!(CORE, TasksRequestsToolsCall);
    check!(EXTENSION, TasksExtension);
}

#[tokio::test(start_paused = true)]
async fn answers_may_come_one_by_one_and_no_key_is_used_twice() {
    let mut caller = Caller::to(&server(), EXTENSION).await;
    let id = caller.start("interview", json!({})).await;
    let task = caller.get(&id).await;
    assert_eq!((&task["status"], keys(&task)), (&json!("input_required"), vec!["1-1", "1-2"]));
    assert_eq!(task["inputRequests"]["1-1"]["params"]["message"], "Who?");
    assert_eq!(task["inputRequests"]["1-2"]["method"], "roots/list");

    for bad in [Value::Null, json!({"1-1": 1})] {
        assert_error(&caller.update(&id, bad).await, -32602, "`inputResponses` must be an object");
    }
    caller.update(&id, json!({"1-1": accept("Ada"), "2-1": accept("too early")})).await;
    assert_eq!(keys(&caller.get(&id).await), ["1-2"]);
    caller.update(&id, json!({"1-1": accept("too late"), "1-2": {"roots": []}})).await;
    assert_eq!(keys(&caller.get(&id).await), ["2-1"]);
    caller.update(&id, json!({"2-1": accept("Bob")})).await;
    assert_eq!(text(&caller.outcome(&id).await), "Ada 0 Bob");
}

#[tokio::test(start_paused = true)]
async fn a_question_is_withheld_from_a_request_that_lacks_its_capability() {
    let server = server();
    let mut caller = Caller::to(&server, EXTENSION).await;
    let id = caller.start("interview", json!({})).await;
    caller.capabilities = json!({"roots": {}, "extensions": {TASKS: {}}});
    let task = caller.get(&id).await;
    assert_eq!(keys(&task), ["1-2"]);
    assert!(task["statusMessage"].as_str().unwrap().contains("elicitation"), "{task}");

    let id = Caller::to(&server, CORE).await.start("interview", json!({})).await;
    let mut bare = Raw::initialized(&server, "2025-11-25", json!({})).await;
    assert_error(&bare.call("tasks/result", json!({"taskId": id})).await, -32602, "elicitation");
}

#[tokio::test(start_paused = true)]
async fn in_2025_questions_are_sent_for_tasks_result_and_stay_open_if_the_client_leaves() {
    let server = server();
    let mut first = Caller::to(&server, CORE).await;
    let id = first.start("interview", json!({})).await;
    assert_eq!(first.get(&id).await["status"], "input_required");
    assert!(first.others.iter().all(|message| message["id"].is_null()), "{:?}", first.others);

    let mut second = Caller::to(&server, CORE).await;
    let is_form = |message: &Value| message["method"] == "elicitation/create";
    first.send("result", "tasks/result", json!({"taskId": id})).await;
    assert_eq!(first.next(is_form).await["params"]["_meta"][RELATED], json!({"taskId": id}));
    drop(first);
    settle().await;

    second.send("result", "tasks/result", json!({"taskId": id})).await;
    let form = second.next(is_form).await;
    second.raw.send(json!({"id": form["id"], "error": {"code": 1, "message": "not now"}})).await;
    let roots = second.next(|message| message["method"] == "roots/list").await;
    second.raw.send(json!({"id": roots["id"], "result": {"roots": []}})).await;
    assert!(text(&second.next(|message| message["id"] == "result").await).contains("not now"));
}

#[tokio::test(start_paused = true)]
async fn a_question_that_nobody_answers_times_out() {
    let server = builder(&Arc::default()).input_timeout(Duration::from_secs(30)).build().unwrap();
    for revision in ERAS {
        let mut caller = Caller::to(&server, revision).await;
        let id = caller.start("interview", json!({})).await;
        wait(29).await;
        assert_eq!(caller.get(&id).await["status"], "input_required");
        wait(1).await;
        assert_eq!(text(&caller.outcome(&id).await), "the client did not answer within 30s");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deferred_task_asks_within_the_call_and_may_never_start() {
    async fn greet(cx: Cx<ElicitationForm>, _: NoArguments) -> Result<String, HandlerError> {
        let Some(Name { name }) = cx.elicit("name", "Who?").or_rerun()?.accepted() else {
            return Ok("nobody".to_owned());
        };
        cx.start_task().await?;
        let friend = cx.elicit::<Name>("friend", "Who else?").or_rerun()?.accepted().ok_or("declined")?;
        Ok(format!("{name} {}", friend.name))
    }
    let server = builder(&Arc::default()).task_tool("greet", "", greet).defer_task("greet").build().unwrap();
    let mut caller = Caller::to(&server, EXTENSION).await;
    let asked = caller.try_start("greet", json!({})).await["result"].take();
    assert_eq!(asked["resultType"], "input_required");
    let retry = |answer| json!({"name": "greet", "requestState": asked["requestState"], "inputResponses": {"name": answer}});
    assert_eq!(text(&caller.call("tools/call", retry(json!({"action": "decline"}))).await), "nobody");
    let created = caller.call("tools/call", retry(accept("Ada"))).await;
    let id = created["result"]["taskId"].as_str().unwrap();
    settle().await;
    caller.update(id, json!({"1-1": accept("Bob")})).await;
    assert_eq!(text(&caller.outcome(id).await), "Ada Bob");

    let client = at(CORE).on_elicitation_form(|_| async { Ok(ElicitResult::accept(json!({"name": "Ada"}))) });
    let client = client.connect::<(Tools, TasksRequestsToolsCall)>(server.in_memory()).await.unwrap();
    let task = client.tools_call_as_task::<TasksRequestsToolsCall>("greet", ()).await.unwrap();
    assert_eq!(task.result().await.unwrap().text(), "Ada Ada");
    assert_eq!(client.tools_call("greet", ()).await.unwrap().text(), "Ada Ada");
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_call_stops_a_handler_whose_task_has_not_started() {
    let runs = Arc::default();
    let mut caller = Caller::to(&builder(&runs).defer_task("work").build().unwrap(), EXTENSION).await;
    caller.send("slow", "tools/call", json!({"name": "work", "arguments": {"seconds": 60}})).await;
    settle().await;
    caller.raw.send(json!({"method": "notifications/cancelled", "params": {"requestId": "slow"}})).await;
    settle().await;
    assert_eq!(runs.counts(), (1, 1));
}
