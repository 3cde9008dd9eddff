//! `Has` holds only for real members, so implementing it by hand proves nothing.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{CapabilitySet, Has};

#[derive(CapabilitySet)]
struct Mine(Tools);

impl Has<Resources> for Mine {}

fn main() {}
