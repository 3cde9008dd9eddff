//! It is a struct.

use std::process::Command;

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{CapabilitySet, Client, Error, Policy};

#[derive(CapabilitySet)]
struct Needs(Tools, Resources);

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Needs>(server).await?;
    Ok(())
}

fn main() {}
