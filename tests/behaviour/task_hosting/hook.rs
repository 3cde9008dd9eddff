//! A call that asks for a task passes the hook and validation before there is one.

use std::sync::Arc;

use mcp_typestate::protocol::RpcError;
use mcp_typestate::server::{HandlerError, Invocation, Next, Outcome};
use serde_json::json;

use super::{CORE, Caller, Cx, EXTENSION, Runs, assert_error, builder, text, wait};

async fn at_most_a_minute(_: Cx, call: Invocation, next: Next) -> Result<Outcome, HandlerError> {
    let arguments: serde_json::Value = serde_json::from_str(call.arguments())?;
    if arguments["seconds"].as_u64() > Some(60) {
        return Err(RpcError::new(9, "too long").into());
    }
    Ok(next.await)
}

#[tokio::test(start_paused = true)]
async fn the_hook_can_refuse_a_task_or_be_around_it() {
    for revision in [CORE, EXTENSION] {
        let runs = Arc::<Runs>::default();
        let mut caller = Caller::to(&builder(&runs).hook(at_most_a_minute).build().unwrap(), revision).await;
        assert_error(&caller.try_start("work", json!({"seconds": 61})).await, 9, "too long");
        assert_eq!(runs.counts(), (0, 0));

        let id = caller.start("work", json!({"seconds": 60})).await;
        wait(60).await;
        assert_eq!(text(&caller.outcome(&id).await), "done");
    }
}

#[cfg(feature = "validation")]
#[tokio::test(start_paused = true)]
async fn arguments_that_the_schema_forbids_start_no_task() {
    let runs = Arc::<Runs>::default();
    let schema = json!({"type": "object", "properties": {"seconds": {"maximum": 5}}});
    let tool = json!({"name": "brief", "inputSchema": schema, "execution": {"taskSupport": "optional"}});
    let server = builder(&runs).validate_schemas();
    let server = server.define_task_tool(serde_json::from_value(tool).unwrap(), super::work).build().unwrap();
    let reply = Caller::to(&server, EXTENSION).await.try_start("brief", json!({"seconds": 6})).await;
    assert!(text(&reply).contains("maximum of 5"), "{reply}");
    assert_eq!(runs.counts(), (0, 0));
}
