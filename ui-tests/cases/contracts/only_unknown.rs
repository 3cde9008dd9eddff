//! The lock file has no item `serch`.

use mcp_typestate::contract;

contract!(mod notes = "locks/notes.mcp.lock", only = [serch]);

fn main() {}
