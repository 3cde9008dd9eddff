//! Only 2024-11-05 allows `completion/complete` without a capability.

use mcp_typestate::caps::Prompts;
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::revision::V2025_03_26;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Prompts, V2025_03_26>) -> Result<(), Error> {
    client.completion_complete_unadvertised(CompleteParams::prompt("review", "language", "ru")).await?;
    Ok(())
}

fn main() {}
