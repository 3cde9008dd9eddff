//! A false `SubsetOf` would let `forget` gain capabilities.

use mcp_typestate::caps::Resources;
use mcp_typestate::{CapabilitySet, SubsetOf};

#[derive(CapabilitySet)]
struct Mine(Resources);

impl SubsetOf<()> for Mine {}

fn main() {}
