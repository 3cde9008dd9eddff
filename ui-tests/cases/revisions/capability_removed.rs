//! 2026-07-28 moved `tasks` into an extension.

use std::process::Command;

use mcp_typestate::caps::Tasks;
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all()).revision::<V2026_07_28>();
    builder.connect::<Tasks>(server).await?;
    Ok(())
}

fn main() {}
