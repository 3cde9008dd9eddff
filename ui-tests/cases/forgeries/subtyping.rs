//! If a client were covariant in its set, subtyping could swap an empty set for a full one.

use mcp_typestate::caps::Resources;
use mcp_typestate::{CapabilitySet, Client};

struct Set<T>(T);
type Weak = Set<for<'a> fn(&'a u8)>;
type Strong = Set<fn(&'static u8)>;

impl CapabilitySet for Weak {
    type Tree = <() as CapabilitySet>::Tree;
}

#[allow(coherence_leak_check)]
impl CapabilitySet for Strong {
    type Tree = <Resources as CapabilitySet>::Tree;
}

fn gain(client: Client<Weak>) -> Client<Strong> {
    client
}

fn main() {}
