//! The server speaks a revision that has the tasks extension.

use mcp_typestate::Server;
use mcp_typestate::protocol::Tool;
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments, schema_for};

async fn work(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok("done".to_owned())
}

fn build() -> Result<Server, BuildError> {
    let builder = Server::builder("jobs", "1.0").revision::<V2026_07_28>();
    builder.define_task_tool(Tool::new("work", schema_for::<NoArguments>()), work).build()
}

fn main() {}
