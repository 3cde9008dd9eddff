//! The trait in a method's signature cannot be implemented in place of `Has`.

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::Tools;

#[derive(CapabilitySet)]
struct Mine(Tools);

impl mcp_typestate::caps::bounds::HasResources for Mine {}

fn main() {}
