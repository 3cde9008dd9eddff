//! It has a description.

use mcp_typestate::server::{Context, HandlerError, NoArguments, Server};

async fn roll(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok("4".to_owned())
}

fn main() {
    let _ = Server::builder("dice", "1.0").tool("roll", "Rolls a die.", roll);
}
