//! The handler asks nothing of the client. Adding it advertises `tools`.

use mcp_typestate::Server;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments};

async fn now(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok("noon".to_owned())
}

fn build() -> Result<Server, BuildError> {
    Server::builder("clock", "1.0").tool("now", "Tells the time.", now).build()
}

fn main() {}
