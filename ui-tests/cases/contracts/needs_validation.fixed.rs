//! This lock file accepts only changes of `wording`.

use mcp_typestate::contract;

contract!(mod library = "locks/library.mcp.lock");

fn main() {}
