//! It checks for a capability that a client can have.

use mcp_typestate::caps::Roots;
use mcp_typestate::server::Context;

fn can(cx: &Context) -> bool {
    cx.try_with::<Roots>().is_ok()
}

fn main() {}
