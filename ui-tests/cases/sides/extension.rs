//! An extension's marker belongs to one side, and `SearchStatus` is the client's.

use std::process::Command;

use mcp_typestate::{Client, Error, Policy};
use search_extension::SearchStatus;

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<SearchStatus>(server).await?;
    Ok(())
}

fn main() {}
