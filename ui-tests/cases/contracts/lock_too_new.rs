//! The lock file has a format that this release does not know.

use mcp_typestate::contract;

contract!(mod notes = "locks/newer.mcp.lock");

fn main() {}
