//! `settings` names that type.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "com.example/search", settings = Settings)]
struct Search;

#[derive(serde::Serialize, serde::Deserialize)]
struct Settings {
    depth: u32,
}

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
