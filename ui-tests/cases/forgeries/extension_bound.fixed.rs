//! A set that has the extension meets the bound.

use mcp_typestate::Capability;
use mcp_typestate::caps::bounds::ProvenIn;

#[derive(Capability)]
#[capability(extension = "com.example/audit")]
struct Audit;

fn require<X: ProvenIn<S>, S>() {}

fn main() {
    require::<Audit, Audit>();
}
