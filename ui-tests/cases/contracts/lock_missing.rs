//! There is no such file. The path is relative to `Cargo.toml`.

use mcp_typestate::contract;

contract!(mod notes = "locks/note.mcp.lock");

fn main() {}
