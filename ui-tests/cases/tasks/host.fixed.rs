//! The server speaks a revision that has tasks.

use mcp_typestate::Server;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments};

async fn work(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok("done".to_owned())
}

fn build() -> Result<Server, BuildError> {
    let builder = Server::builder("jobs", "1.0").revision::<V2025_11_25>();
    builder.task_tool("work", "Takes a while.", work).build()
}

fn main() {}
