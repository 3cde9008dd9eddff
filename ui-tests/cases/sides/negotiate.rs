//! This advertisement is a server's, so it cannot prove the client's `roots`.

use mcp_typestate::caps::Roots;
use mcp_typestate::negotiation::{Advertisement, negotiate};
use mcp_typestate::{Policy, Proof};

fn check(server: &Advertisement) -> Option<Proof<Roots>> {
    negotiate(server, &Policy::allow_all()).ok()
}

fn main() {}
