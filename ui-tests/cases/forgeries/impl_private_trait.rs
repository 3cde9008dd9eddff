//! The traits behind `Has` cannot be named from outside, not even among the items that macros use.

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::{Resources, Tools};

#[derive(CapabilitySet)]
struct Mine(Tools);

impl mcp_typestate::__private::Contains<Resources> for Mine {}

fn main() {}
