//! Without `since`, an extension's marker begins at 2026-07-28.

use std::process::Command;

use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::{Client, Error, Policy};
use search_extension::Search;

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all()).revision::<V2025_11_25>();
    builder.connect::<Search>(server).await?;
    Ok(())
}

fn main() {}
