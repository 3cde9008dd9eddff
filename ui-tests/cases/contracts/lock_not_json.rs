//! The lock file lacks a comma. A file that cannot be read never means "allow everything".

use mcp_typestate::contract;

contract!(mod notes = "locks/broken.mcp.lock");

fn main() {}
