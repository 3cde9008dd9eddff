//! The contract would replace this policy without a word.

use std::process::Command;

use mcp_typestate::{Client, Error, Policy, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect_contract::<notes::Contract>(server).await?;
    Ok(())
}

fn main() {}
