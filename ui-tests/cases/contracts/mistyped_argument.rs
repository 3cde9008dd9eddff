//! The schema says that `limit` is an integer.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(notes::Search { query: "tides".into(), limit: "ten" }).await?;
    Ok(())
}

fn main() {}
