//! The marker begins at 2026-07-28.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/tasks")]
struct Tasks;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Tasks>().is_ok()
}

fn main() {}
