//! Accepting `compatible` changes takes a validator, and this crate has not turned that feature on.

use mcp_typestate::contract;

contract!(mod notes = "locks/compatible.mcp.lock");

fn main() {}
