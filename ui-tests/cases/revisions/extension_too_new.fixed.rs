//! The pin is 2026-07-28.

use std::process::Command;

use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::{Client, Error, Policy};
use search_extension::Search;

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all()).revision::<V2026_07_28>();
    builder.connect::<Search>(server).await?;
    Ok(())
}

fn main() {}
