//! A generic set might hold the client's capabilities, which no server can have.

use std::process::Command;

use mcp_typestate::{CapabilitySet, Client, Error, Policy};

async fn run<S: CapabilitySet>(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<S>(server).await?;
    Ok(())
}

fn main() {}
