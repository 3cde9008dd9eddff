//! It is `search`.

use mcp_typestate::contract;

contract!(mod notes = "locks/notes.mcp.lock", only = [search]);

fn main() {}
