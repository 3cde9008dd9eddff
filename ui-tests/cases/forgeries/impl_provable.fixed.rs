//! The derive makes a set that is checked against the side.

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::Tasks;

#[derive(CapabilitySet)]
struct Mine(Tasks);

fn main() {}
