//! A server without `logging` sends no log messages, so this would wait for ever.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.logging_messages().next().await;
    Ok(())
}

fn main() {}
