//! A hyphen joins the words.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "com.example/full-text")]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
