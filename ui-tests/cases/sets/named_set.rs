//! A named set has its fields and their parents, and nothing else.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{CapabilitySet, Client, Error};

#[derive(CapabilitySet)]
struct Needs(Tools, Prompts);

async fn run(client: Client<Needs>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
