//! 2026-07-28 removed error -32042.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::protocol::ElicitUrlParams;
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::server::{Context, HandlerError};

fn sign_in_first(cx: &Context<ElicitationUrl, (), V2026_07_28>) -> HandlerError {
    cx.url_elicitation_required(vec![ElicitUrlParams::new("Sign in.", "https://example.com/login")])
}

fn main() {}
