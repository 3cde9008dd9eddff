//! The schema requires `query`.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(notes::Search { limit: Some(10) }).await?;
    Ok(())
}

fn main() {}
