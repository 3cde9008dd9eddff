//! A project's lock has several servers, and a contract is for one.

use mcp_typestate::contract;

contract!(mod git = "locks/project.mcp.lock");

fn main() {}
