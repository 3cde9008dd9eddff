//! The lock file exists and is valid.

use mcp_typestate::contract;

contract!(mod notes = "locks/notes.mcp.lock");

fn main() {}
