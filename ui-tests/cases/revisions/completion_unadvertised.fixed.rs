//! The pin is 2024-11-05.

use mcp_typestate::caps::Prompts;
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::revision::V2024_11_05;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Prompts, V2024_11_05>) -> Result<(), Error> {
    client.completion_complete_unadvertised(CompleteParams::prompt("review", "language", "ru")).await?;
    Ok(())
}

fn main() {}
