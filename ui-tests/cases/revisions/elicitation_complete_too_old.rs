//! `notifications/elicitation/complete` came with 2025-11-25.

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::V2025_06_18;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools, V2025_06_18>) -> Result<(), Error> {
    client.elicitation_complete().next().await;
    Ok(())
}

fn main() {}
