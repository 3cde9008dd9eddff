//! The set has a field `Resources`.

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::{CapabilitySet, Client, Error};

#[derive(CapabilitySet)]
struct Needs(Tools, Prompts, Resources);

async fn run(client: Client<Needs>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
