//! The type is turned into a policy.

use mcp_typestate::Policy;
use mcp_typestate::client::ClientBuilder;

struct Trusting;

impl From<Trusting> for Policy {
    fn from(_: Trusting) -> Policy {
        Policy::allow_all()
    }
}

fn build(builder: ClientBuilder) -> ClientBuilder<Policy> {
    builder.policy(Trusting.into())
}

fn main() {}
