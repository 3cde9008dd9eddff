//! The server's marker is used.

use std::process::Command;

use mcp_typestate::{Client, Error, Policy};
use search_extension::Search;

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Search>(server).await?;
    Ok(())
}

fn main() {}
