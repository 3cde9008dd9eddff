//! The set has a server capability.

use mcp_typestate::caps::Resources;
use mcp_typestate::negotiation::{Advertisement, negotiate};
use mcp_typestate::{Policy, Proof};

fn check(server: &Advertisement) -> Option<Proof<Resources>> {
    negotiate(server, &Policy::allow_all()).ok()
}

fn main() {}
