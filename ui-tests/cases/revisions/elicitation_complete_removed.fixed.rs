//! The context is pinned to 2025-11-25.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::Context;

fn signed_in(cx: &Context<ElicitationUrl, (), V2025_11_25>) {
    cx.elicitation_complete("login");
}

fn main() {}
