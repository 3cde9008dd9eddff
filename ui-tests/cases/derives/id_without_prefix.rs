//! An extension's id begins with its vendor's prefix.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "search")]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
