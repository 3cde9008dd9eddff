//! 2026-07-28 removed `notifications/elicitation/complete`.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::server::Context;

fn signed_in(cx: &Context<ElicitationUrl, (), V2026_07_28>) {
    cx.elicitation_complete("login");
}

fn main() {}
