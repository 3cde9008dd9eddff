//! The derive makes a set that is checked against the side.

use std::process::Command;

use mcp_typestate::caps::Tasks;
use mcp_typestate::{CapabilitySet, Client, Error, Policy};

#[derive(CapabilitySet)]
struct Mine(Tasks);

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Mine>(server).await?;
    Ok(())
}

fn main() {}
