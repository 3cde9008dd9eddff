//! The bounds on the lifetime, the number and the size of tasks.

use super::*;
use crate::support::ERAS;

fn limited(change: impl FnOnce(&mut TaskLimits)) -> (Server, Arc<Runs>) {
    let runs = Arc::default();
    (builder(&runs).task_limits(limits(change)).build().unwrap(), runs)
}

#[tokio::test(start_paused = true)]
async fn an_expired_task_is_gone_and_its_handler_is_dropped() {
    for revision in ERAS {
        let (server, runs) = limited(|limits| limits.ttl = Duration::from_secs(60));
        let mut caller = Caller::to(&server, revision).await;
        let ids =
            [caller.start("work", json!({})).await, caller.start("work", json!({"seconds": 999})).await];
        if revision == CORE {
            caller.send("result", "tasks/result", json!({"taskId": ids[1]})).await;
        }
        wait(59).await;
        assert_eq!((text(&caller.outcome(&ids[0]).await), runs.counts()), ("done", (2, 1)));
        wait(1).await;
        assert_eq!(runs.counts(), (2, 2));
        for id in &ids {
            assert_error(&caller.about("tasks/get", id).await, -32602, "may have expired");
        }
        if revision == CORE {
            assert_error(&caller.next(|message| message["id"] == "result").await, -32602, "may have expired");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn in_2025_a_client_can_shorten_the_ttl_but_not_lengthen_it() {
    let mut caller = Caller::to(&server(), CORE).await;
    for (task, granted) in [
        (json!({"ttl": 5000}), 5000),
        (json!({"ttl": 5000.5}), 5000),
        (json!({"ttl": -1}), 1000),
        (json!({"ttl": 1e300}), 3_600_000),
        (json!({"ttl": null}), 3_600_000),
        (json!([]), 3_600_000),
    ] {
        let reply = caller.call("tools/call", json!({"name": "work", "task": task})).await;
        assert_eq!(reply["result"]["task"]["ttl"], granted, "{task}");
    }
}

#[tokio::test(start_paused = true)]
async fn past_a_limit_on_the_number_no_handler_runs_until_tasks_expire() {
    for revision in ERAS {
        let (server, runs) = limited(|limits| (limits.tasks, limits.tasks_per_caller) = (3, 2));
        let mut callers = Vec::new();
        for (name, room) in [("ada", 2), ("bob", 1)] {
            let mut caller = Caller::new(connect_as(name, &server), revision).await;
            for _ in 0..room {
                caller.start("work", json!({})).await;
            }
            assert_error(&caller.try_start("work", json!({})).await, -32603, "`tasks_per_caller`");
            callers.push(caller);
        }
        assert_eq!(runs.counts(), (3, 3));
        wait(3600).await;
        for mut caller in callers {
            caller.start("work", json!({})).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_too_large_for_a_task_is_refused_or_fails_it() {
    let (server, _) = limited(|limits| limits.task_bytes = 4000);
    let large = "x".repeat(4000);
    for revision in ERAS {
        let mut caller = Caller::to(&server, revision).await;
        assert_error(&caller.try_start("work", json!({"failure": large})).await, -32602, "`task_bytes`");
        let id = caller.start("work", json!({"bytes": 4000})).await;
        assert_error(&caller.outcome(&id).await, -32603, "the task has run, but");
    }
    let mut caller = Caller::to(&server, EXTENSION).await;
    let id = caller.start("interview", json!({})).await;
    assert_error(&caller.update(&id, json!({"1-1": accept(&large)})).await, -32602, "`task_bytes`");
    assert!(caller.get(&id).await["inputRequests"]["1-1"].is_object());
}

#[tokio::test(start_paused = true)]
async fn one_callers_results_leave_room_for_others() {
    let (server, _) = limited(|limits| limits.held_bytes = 400_000);
    for name in ["ada", "bob"] {
        let mut caller = Caller::new(connect_as(name, &server), EXTENSION).await;
        for status in ["completed", "failed"] {
            let id = caller.start("work", json!({"bytes": 60_000})).await;
            assert_eq!(caller.get(&id).await["status"], status);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn running_tasks_are_bounded_by_what_they_hold() {
    let (server, runs) = limited(|limits| limits.held_bytes = 100_000);
    let mut caller = Caller::to(&server, EXTENSION).await;
    let arguments = json!({"seconds": 10, "failure": "x".repeat(30_000)});
    for _ in 0..2 {
        caller.start("work", arguments.clone()).await;
    }
    assert_error(&caller.try_start("work", arguments.clone()).await, -32603, "`held_bytes`");
    wait(10).await;
    assert_eq!(runs.counts(), (2, 2));
    caller.start("work", arguments).await;
}

#[tokio::test(start_paused = true)]
async fn extreme_limits_cause_no_panic() {
    for (size, duration) in [(0, Duration::ZERO), (usize::MAX, Duration::MAX)] {
        let (server, _) = limited(|limits| {
            (limits.ttl, limits.poll_interval, limits.heartbeat_timeout) = (duration, duration, duration);
            (limits.task_bytes, limits.held_bytes) = (size, size.max(1 << 20));
        });
        let mut caller = Caller::to(&server, EXTENSION).await;
        let id = caller.start("work", json!({})).await;
        assert_eq!(text(&caller.outcome(&id).await), "done");
    }
}
