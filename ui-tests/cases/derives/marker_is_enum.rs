//! A marker has no values to choose from.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "com.example/search")]
enum Search {}

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
