//! This client was verified for `search` only, so `add_note` may be missing or changed.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Search, notes::Revision>) -> Result<(), Error> {
    client.call(notes::AddNote::new("Buy milk.")).await?;
    Ok(())
}

fn main() {}
