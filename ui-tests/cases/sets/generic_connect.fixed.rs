//! `Provable` rules that out.

use std::process::Command;

use mcp_typestate::revision::DefaultRevisions;
use mcp_typestate::{Client, Error, Policy, Provable, ServerSide};

async fn run<S: Provable<ServerSide, DefaultRevisions>>(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<S>(server).await?;
    Ok(())
}

fn main() {}
