//! The lock file approves `tool`, which is not a capability.

use mcp_typestate::contract;

contract!(mod notes = "locks/misspelt.mcp.lock");

fn main() {}
