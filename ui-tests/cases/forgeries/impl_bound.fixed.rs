//! The capability is a member, and so negotiation checks it.

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::{Resources, Tools};

#[derive(CapabilitySet)]
struct Mine(Tools, Resources);

fn main() {}
