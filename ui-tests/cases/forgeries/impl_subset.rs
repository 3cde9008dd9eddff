//! A false `SubsetOf` would let `forget` gain capabilities.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{CapabilitySet, SubsetOf};

#[derive(CapabilitySet)]
struct Mine(Resources);

#[derive(CapabilitySet)]
struct Proven(Tools);

impl SubsetOf<Proven> for Mine {}

fn main() {}
