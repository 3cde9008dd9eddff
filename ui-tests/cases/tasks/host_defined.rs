//! A full definition does not give 2025-06-18 tasks either.

use mcp_typestate::Server;
use mcp_typestate::protocol::Tool;
use mcp_typestate::revision::V2025_06_18;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments, schema_for};

async fn work(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok("done".to_owned())
}

fn build() -> Result<Server, BuildError> {
    let builder = Server::builder("jobs", "1.0").revision::<V2025_06_18>();
    builder.define_task_tool(Tool::new("work", schema_for::<NoArguments>()), work).build()
}

fn main() {}
