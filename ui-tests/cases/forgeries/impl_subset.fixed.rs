//! `try_with` checks for them.

use mcp_typestate::caps::Resources;
use mcp_typestate::{CapabilitySet, Client};

#[derive(CapabilitySet)]
struct Mine(Resources);

fn gain(client: &Client<()>) -> Option<Client<Mine>> {
    Some(client.try_with::<Mine>().ok()?.forget())
}

fn main() {}
