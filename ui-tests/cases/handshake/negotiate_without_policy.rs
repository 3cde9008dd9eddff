//! Connecting in two steps needs a policy as well.

use std::process::Command;

use mcp_typestate::{Client, Error};

async fn run(server: Command) -> Result<(), Error> {
    Client::builder("indexer", "1.0").negotiate(server).await?.close().await;
    Ok(())
}

fn main() {}
