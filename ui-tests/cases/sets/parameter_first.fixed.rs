//! The marker comes first.

use mcp_typestate::caps::Prompts;
use mcp_typestate::{CapabilitySet, Client, Error};

async fn count<S: CapabilitySet>(client: &Client<(Prompts, S)>) -> Result<usize, Error> {
    Ok(client.prompts_list().await?.len())
}

fn main() {}
