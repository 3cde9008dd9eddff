//! There is no revision 2025-01-01.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(experimental = "search", since = V2025_01_01)]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
