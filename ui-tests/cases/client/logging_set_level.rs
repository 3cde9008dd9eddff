//! `logging/setLevel` needs the server's `logging` capability, and only `tools` was proven.

use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::LogLevel;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.logging_set_level(LogLevel::Debug).await?;
    Ok(())
}

fn main() {}
