//! `resources_read` takes a URI.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.resources_read("books://7").await?;
    Ok(())
}

fn main() {}
