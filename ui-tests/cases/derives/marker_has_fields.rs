//! A marker holds no data; an extension's settings are a type of their own.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "com.example/search")]
struct Search {
    depth: u32,
}

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
