//! A false `Provable` would let a server's `tasks` prove the client's, which has the same path.

use mcp_typestate::caps::ClientTasks;
use mcp_typestate::revision::DefaultRevisions;
use mcp_typestate::{CapabilitySet, Provable, ServerSide};

struct Mine;

impl CapabilitySet for Mine {
    type Tree = <ClientTasks as CapabilitySet>::Tree;
}

impl Provable<ServerSide, DefaultRevisions> for Mine {}

fn main() {}
