//! It is a unit struct.

use mcp_typestate::Capability;

#[derive(Capability)]
#[capability(extension = "com.example/search")]
struct Search;

fn main() {}
