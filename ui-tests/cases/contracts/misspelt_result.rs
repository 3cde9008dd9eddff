//! The tool's output schema has no `title`.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    println!("{:?}", client.call(notes::Search::new("tides")).await?.title);
    Ok(())
}

fn main() {}
