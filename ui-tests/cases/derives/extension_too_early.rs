//! No revision before 2026-07-28 has the tasks extension.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/tasks", since = V2025_06_18)]
struct Tasks;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Tasks>().is_ok()
}

fn main() {}
