//! A handler's context lists what the client must have, and `tools` is the server's own.

use mcp_typestate::Server;
use mcp_typestate::caps::Tools;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments};

async fn now(_: Context<Tools>, _: NoArguments) -> Result<String, HandlerError> {
    Ok("noon".to_owned())
}

fn build() -> Result<Server, BuildError> {
    Server::builder("clock", "1.0").tool("now", "Tells the time.", now).build()
}

fn main() {}
