//! It is given.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.read(library::templates::Book { id: "7".into(), page: None }).await?;
    Ok(())
}

fn main() {}
