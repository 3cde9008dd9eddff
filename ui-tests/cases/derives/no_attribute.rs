//! A marker must say which capability it stands for.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
