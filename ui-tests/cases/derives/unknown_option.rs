//! `extention` is not an option.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extention = "com.example/search")]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
