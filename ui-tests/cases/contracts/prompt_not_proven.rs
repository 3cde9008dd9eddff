//! The capability `prompts` does not say that the server has this prompt, with these arguments.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Capabilities, library::Revision>) -> Result<(), Error> {
    client.prompt(library::prompts::Review::new("Emma")).await?;
    Ok(())
}

fn main() {}
