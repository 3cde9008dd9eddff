//! The lock file declines `resources`, so the contract does not prove it.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
