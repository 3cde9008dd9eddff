//! A plain set has no revision and no policy to connect with.

use std::process::Command;

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(server: Command) -> Result<(), Error> {
    Client::builder("indexer", "1.0").connect_contract::<notes::Capabilities>(server).await?;
    Ok(())
}

fn main() {}
