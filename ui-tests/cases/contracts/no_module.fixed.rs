//! The module is named.

use mcp_typestate::contract;

contract!(mod notes = "locks/notes.mcp.lock");

fn main() {}
