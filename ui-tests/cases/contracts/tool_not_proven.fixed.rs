//! The set has both tools.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<(notes::Search, notes::AddNote), notes::Revision>) -> Result<(), Error> {
    client.call(notes::AddNote::new("Buy milk.")).await?;
    Ok(())
}

fn main() {}
