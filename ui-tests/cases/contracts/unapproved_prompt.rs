//! The lock file declines the prompt `gossip`, so there is no type to fetch it with.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.prompt(library::prompts::Gossip::new()).await?;
    Ok(())
}

fn main() {}
