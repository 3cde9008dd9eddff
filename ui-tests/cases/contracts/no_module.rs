//! The generated types need a module to live in.

use mcp_typestate::contract;

contract!("locks/notes.mcp.lock");

fn main() {}
