//! The server is named.

use mcp_typestate::contract;

contract!(mod git = "locks/project.mcp.lock", server = "git");

fn main() {}
