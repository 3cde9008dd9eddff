//! The marker is used.

use std::process::Command;

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Tools>(server).await?;
    Ok(())
}

fn main() {}
