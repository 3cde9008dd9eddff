//! The tool has no argument `qeury`.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(notes::Search { qeury: "tides".into(), limit: None }).await?;
    Ok(())
}

fn main() {}
