//! A capability cannot end before it begins.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(experimental = "search", since = V2025_06_18, until = V2025_03_26)]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
