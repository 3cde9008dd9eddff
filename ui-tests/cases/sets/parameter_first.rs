//! The compiler searches a tuple from the left, and cannot get past a type parameter.

use mcp_typestate::caps::Prompts;
use mcp_typestate::{CapabilitySet, Client, Error};

async fn count<S: CapabilitySet>(client: &Client<(S, Prompts)>) -> Result<usize, Error> {
    Ok(client.prompts_list().await?.len())
}

fn main() {}
