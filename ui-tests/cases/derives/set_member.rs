//! Each field of a set is a marker or another set, and `Resource` is neither.

use std::process::Command;

use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::Resource;
use mcp_typestate::{CapabilitySet, Client, Error, Policy};

#[derive(CapabilitySet)]
struct Needs(Tools, Resource);

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Needs>(server).await?;
    Ok(())
}

fn main() {}
