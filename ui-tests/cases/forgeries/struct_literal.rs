//! Only negotiation makes a `Proof`: its fields are private.

use mcp_typestate::Proof;
use mcp_typestate::caps::Resources;

fn prove() -> Option<Proof<Resources>> {
    Some(Proof {})
}

fn main() {}
