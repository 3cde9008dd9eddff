//! The name is that of the schema.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(notes::Search { query: "tides".into(), limit: None }).await?;
    Ok(())
}

fn main() {}
