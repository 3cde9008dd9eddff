//! The arguments derive `JsonSchema` too.

use mcp_typestate::Server;
use mcp_typestate::server::{Context, ServerBuilder};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Find {
    part: String,
}

fn build() -> ServerBuilder {
    Server::builder("stock", "1.0").tool("find", "Finds.", |_: Context, find: Find| async { Ok(find.part) })
}

fn main() {}
