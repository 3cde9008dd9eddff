//! `read` takes the struct of a template, not a URI.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.read("books://7").await?;
    Ok(())
}

fn main() {}
