//! The pin is a revision that has it.

use std::process::Command;

use mcp_typestate::caps::{Completions, Prompts};
use mcp_typestate::revision::V2025_03_26;
use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all()).revision::<V2025_03_26>();
    builder.connect::<(Prompts, Completions)>(server).await?;
    Ok(())
}

fn main() {}
