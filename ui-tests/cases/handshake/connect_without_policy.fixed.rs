//! A policy is chosen first.

use std::process::Command;

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    Client::builder("indexer", "1.0")
        .policy(Policy::allow_tools(["search"]))
        .connect::<Tools>(server)
        .await?;
    Ok(())
}

fn main() {}
