//! Busy and flooding peers: nothing deadlocks, grows without bound or is left behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use mcp_typestate::caps::{Sampling, Tools, ToolsListChanged};
use mcp_typestate::protocol::CreateMessageResult;
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::{Limits, Server};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::{ERAS, Raw, at, line, settle};

fn tight() -> Limits {
    let mut limits = Limits::default();
    (limits.requests_in_flight, limits.queued_bytes) = (8, 10_000);
    limits
}

fn call(id: usize) -> Vec<u8> {
    line(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "t"}}))
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_nothing_gets_no_more_work_done_and_loses_no_reply() {
    let runs = Arc::new(AtomicUsize::new(0));
    let big = |cx: Context<(), Arc<AtomicUsize>>, _: NoArguments| async move {
        cx.state().fetch_add(1, Relaxed);
        Ok("x".repeat(1000))
    };
    let server = Server::builder("s", "1")
        .limits(tight())
        .state(Arc::clone(&runs))
        .tool("t", "", big)
        .build()
        .unwrap();
    let mut raw = Raw::initialized(&server, "2025-11-25", json!({})).await;
    let mut writer = std::mem::replace(&mut raw.writer, Box::new(tokio::io::sink()));
    let flood = tokio::spawn(async move {
        writer.write_all(&(0..10_000).flat_map(call).collect::<Vec<_>>()).await.map(|()| writer)
    });
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert!(runs.load(Relaxed) < 500 && !flood.is_finished(), "{runs:?}");
    for _ in 0..10_000 {
        assert!(raw.next().await["result"].is_object());
    }
}

#[tokio::test]
async fn a_flood_of_short_lines_lets_other_tasks_run() {
    let server = Server::builder("s", "1").tool("t", "", |_: Context, _: NoArguments| async { Ok(()) });
    let mut raw = Raw::initialized(&server.build().unwrap(), "2025-11-25", json!({})).await;
    raw.write([line(json!({"jsonrpc": "2.0", "method": "x"})).repeat(5000), call(1)].concat()).await;
    let (mut reply, mut turns) = (std::pin::pin!(raw.next()), 0);
    loop {
        tokio::select! {
            biased;
            _ = &mut reply => break,
            () = tokio::task::yield_now() => turns += 1,
        }
    }
    assert!(turns > 20, "{turns}");
}

#[tokio::test(start_paused = true)]
async fn past_the_limit_a_request_is_refused_and_a_cancellation_is_still_heard() {
    let stuck = |_: Context, _: NoArguments| std::future::pending::<Result<(), _>>();
    let mut raw = Raw::initialized(
        &Server::builder("s", "1").limits(tight()).tool("t", "", stuck).build().unwrap(),
        "2025-11-25",
        json!({}),
    )
    .await;
    raw.write((10..20).flat_map(call).collect::<Vec<_>>()).await;
    for id in [18, 19] {
        let reply = raw.next().await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(id), &json!(-32603)));
    }
    raw.send(json!({"method": "notifications/cancelled", "params": {"requestId": 10}})).await;
    settle().await;
    raw.write(call(20)).await;
    assert_eq!(raw.call("ping", json!({})).await["result"], json!({}));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_busy_ends_that_call_each_other_with_large_messages_do_not_deadlock() {
    let relay = |cx: Context<Sampling>, _: NoArguments| async move {
        Ok(cx.sample("k", 1).user("x".repeat(100_000)).ask().or_rerun()?.text())
    };
    let server = Server::builder("s", "1").limits(tight()).tool("t", "", relay).build().unwrap();
    for revision in ERAS {
        let builder = at(revision).limits(tight()).on_sampling(|params| async move {
            Ok(CreateMessageResult::from_text(params.messages[0].text(), "m"))
        });
        let client = builder.connect::<Tools>(server.in_memory()).await.unwrap();
        for call in (0..40).map(|_| tokio::spawn(client.tools_call("t", ()))).collect::<Vec<_>>() {
            assert_eq!(call.await.unwrap().unwrap().text().len(), 100_000);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn connections_leave_no_task_and_no_state_behind() {
    let state = Arc::new(());
    let mut builder = Server::builder("s", "1").state(Arc::clone(&state)).tool(
        "t",
        "",
        |_: Context<(), Arc<()>>, _: NoArguments| std::future::pending::<Result<(), _>>(),
    );
    builder.handle::<ToolsListChanged>();
    let server = builder.build().unwrap();
    for round in 0..200 {
        let client = at(ERAS[round % 2]).connect::<ToolsListChanged>(server.in_memory()).await.unwrap();
        let _changes = client.tools_list_changed().await.unwrap();
        assert!(client.tools_call("t", ()).timeout(Duration::from_millis(1)).await.is_err());
    }
    drop(server);
    settle().await;
    assert_eq!(
        (tokio::runtime::Handle::current().metrics().num_alive_tasks(), Arc::strong_count(&state)),
        (0, 1)
    );
}
