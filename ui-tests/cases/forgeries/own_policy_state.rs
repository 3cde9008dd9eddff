//! Only a real `Policy` lets a builder connect.

use mcp_typestate::Policy;
use mcp_typestate::client::PolicyChosen;

struct Trusting;

impl From<Trusting> for Policy {
    fn from(_: Trusting) -> Policy {
        Policy::allow_all()
    }
}

impl PolicyChosen for Trusting {}

fn main() {}
