//! The contract's policy is the only one.

use std::process::Command;

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0");
    builder.connect_contract::<notes::Contract>(server).await?;
    Ok(())
}

fn main() {}
