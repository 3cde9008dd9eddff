//! No revision before 2026-07-28 has `extensions`.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "com.example/search", since = V2025_06_18)]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
