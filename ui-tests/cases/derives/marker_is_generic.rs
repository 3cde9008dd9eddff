//! A marker stands for one wire path, so it has no parameters.

use mcp_typestate::Capability;

#[derive(Capability)]
#[capability(extension = "com.example/search")]
struct Search<const DEPTH: u32>;

fn main() {}
