//! The set has `Logging`.

use mcp_typestate::caps::{Logging, Tools};
use mcp_typestate::protocol::LogLevel;
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, Logging)>) -> Result<(), Error> {
    client.logging_set_level(LogLevel::Debug).await?;
    Ok(())
}

fn main() {}
