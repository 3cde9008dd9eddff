//! The pin is a revision that has it.

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools, V2025_11_25>) -> Result<(), Error> {
    client.ping().await?;
    Ok(())
}

fn main() {}
