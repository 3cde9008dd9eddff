//! `try_with` checks for the larger set.

use mcp_typestate::Client;
use mcp_typestate::caps::Resources;

fn gain(client: Client<()>) -> Option<Client<Resources>> {
    Some(client.try_with::<Resources>().ok()?.forget())
}

fn main() {}
