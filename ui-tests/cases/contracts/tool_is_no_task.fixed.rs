//! It is called plainly.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.call(library::Count::new()).await?;
    Ok(())
}

fn main() {}
