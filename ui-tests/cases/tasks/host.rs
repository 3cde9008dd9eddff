//! This server speaks only 2025-06-18, so it could never host a task.

use mcp_typestate::Server;
use mcp_typestate::revision::V2025_06_18;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments};

async fn work(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok("done".to_owned())
}

fn build() -> Result<Server, BuildError> {
    let builder = Server::builder("jobs", "1.0").revision::<V2025_06_18>();
    builder.task_tool("work", "Takes a while.", work).build()
}

fn main() {}
