//! It uses a capability that the lock file approves.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.tools_list().await?;
    Ok(())
}

fn main() {}
