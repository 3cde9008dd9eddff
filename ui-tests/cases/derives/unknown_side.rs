//! There is no side `both`: declare a marker for each.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "com.example/search", side = both)]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
