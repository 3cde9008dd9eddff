//! The prompt has no argument `titel`.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.prompt(library::prompts::Review { titel: "Emma".into() }).await?;
    Ok(())
}

fn main() {}
