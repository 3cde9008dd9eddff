//! A named set is sorted when it is declared, so its members must be known then.

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::Tools;

#[derive(CapabilitySet)]
struct WithTools<S>(Tools, S);

fn main() {}
