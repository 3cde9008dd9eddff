//! The tools that the `tasks-*` scenarios call.

use std::time::Duration;

use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::protocol::{RpcError, TaskSupport, Tool, ToolExecution};
use mcp_typestate::server::{Context, NoArguments, ServerBuilder, schema_for};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::sleep;

use crate::Outcome;

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Computation {
    seconds: f64,
}

#[derive(Deserialize, JsonSchema)]
struct File {
    filename: String,
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    confirm: bool,
}

pub fn add(builder: ServerBuilder) -> ServerBuilder {
    let required = |name, description| {
        let execution = ToolExecution::new().task_support(TaskSupport::Required);
        Tool::new(name, schema_for::<NoArguments>()).description(description).execution(execution)
    };
    builder
        .tool("greet", "Greets a person, never as a task.", greet)
        .task_tool("slow_compute", "Waits, and then answers.", slow_compute)
        .task_tool("protocol_error_job", "Ends in a JSON-RPC error.", protocol_error_job)
        .task_tool("confirm_delete", "Asks one question from its task.", confirm_delete)
        .task_tool("multi_input", "Asks two questions at once from its task.", multi_input)
        .define_task_tool(required("failing_job", "Ends in a tool's error."), failing_job)
        .define_task_tool(required("test_tool_with_task", "Asks, and then starts its task."), ask_then_start)
        .defer_task("test_tool_with_task")
}

async fn greet(_: Context, Name { name }: Name) -> Outcome {
    Ok(format!("Hello, {name}!"))
}

async fn slow_compute(_: Context, Computation { seconds }: Computation) -> Outcome {
    sleep(Duration::try_from_secs_f64(seconds)?).await;
    Ok(format!("Computed for {seconds} s."))
}

async fn failing_job(_: Context, _: NoArguments) -> Outcome {
    sleep(Duration::from_secs(1)).await;
    Err("The job failed.".into())
}

async fn protocol_error_job(_: Context, _: NoArguments) -> Outcome {
    Err(RpcError::internal("The job broke down.").into())
}

async fn confirm_delete(cx: Context<ElicitationForm>, File { filename }: File) -> Outcome {
    Ok(match cx.elicit("confirm", format!("Delete {filename}?")).or_rerun()?.accepted() {
        Some(Confirmation { confirm: true }) => format!("Deleted {filename}."),
        _ => format!("Kept {filename}."),
    })
}

async fn multi_input(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let (name, sure) = (cx.elicit::<Name>("name", "Who?"), cx.elicit::<Confirmation>("confirm", "Sure?"));
    let (name, sure) = name.or_rerun()?.accepted().zip(sure.or_rerun()?.accepted()).ok_or("Declined.")?;
    Ok(format!("{}: {}", name.name, sure.confirm))
}

async fn ask_then_start(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let name = cx.elicit("user_name", "What is your name?").or_rerun()?.accepted().ok_or("Declined.")?;
    cx.start_task().await?;
    greet(cx.forget(), name).await
}
