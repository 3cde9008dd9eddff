//! The template needs its `id`.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.read(library::templates::Book { page: None }).await?;
    Ok(())
}

fn main() {}
