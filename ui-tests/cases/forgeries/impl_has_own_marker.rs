//! Owning both the marker and the set does not help.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Capability, CapabilitySet, Has};

#[derive(Capability)]
#[capability(extension = "com.example/search")]
struct Search;

#[derive(CapabilitySet)]
struct Mine(Tools);

impl Has<Search> for Mine {}

fn main() {}
