//! The capability `resources` does not say that the server has this template.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Capabilities, library::Revision>) -> Result<(), Error> {
    client.read(library::templates::Book::new("7")).await?;
    Ok(())
}

fn main() {}
