//! The capability is a member, and so negotiation checks it.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Capability, CapabilitySet};

#[derive(Capability)]
#[capability(extension = "com.example/search")]
struct Search;

#[derive(CapabilitySet)]
struct Mine(Tools, Search);

fn main() {}
