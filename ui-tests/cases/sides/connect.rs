//! A client's set lists what the server must have, and `elicitation` is the client's own.

use std::process::Command;

use mcp_typestate::caps::{Elicitation, Tools};
use mcp_typestate::{CapabilitySet, Client, Error, Policy};

#[derive(CapabilitySet)]
struct Needs(Tools, Elicitation);

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Needs>(server).await?;
    Ok(())
}

fn main() {}
