//! No server can advertise `completions` in 2024-11-05.

use std::process::Command;

use mcp_typestate::caps::{Completions, Prompts};
use mcp_typestate::revision::V2024_11_05;
use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all()).revision::<V2024_11_05>();
    builder.connect::<(Prompts, Completions)>(server).await?;
    Ok(())
}

fn main() {}
