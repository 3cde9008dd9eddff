//! A policy is chosen first.

use std::process::Command;

use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    Client::builder("indexer", "1.0").policy(Policy::allow_all()).negotiate(server).await?.close().await;
    Ok(())
}

fn main() {}
