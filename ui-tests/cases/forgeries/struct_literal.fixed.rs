//! `negotiate` makes it.

use mcp_typestate::caps::Resources;
use mcp_typestate::negotiation::{Advertisement, negotiate};
use mcp_typestate::{Policy, Proof};

fn prove(server: &Advertisement) -> Option<Proof<Resources>> {
    negotiate(server, &Policy::allow_all()).ok()
}

fn main() {}
