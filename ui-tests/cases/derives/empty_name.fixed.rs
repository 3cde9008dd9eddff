//! It has one.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(experimental = "search")]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
