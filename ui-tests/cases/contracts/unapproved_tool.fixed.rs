//! An approved tool is called.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(notes::Search::new("tides")).await?;
    Ok(())
}

fn main() {}
