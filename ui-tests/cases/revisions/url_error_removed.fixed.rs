//! The context is pinned to 2025-11-25.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::protocol::ElicitUrlParams;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::{Context, HandlerError};

fn sign_in_first(cx: &Context<ElicitationUrl, (), V2025_11_25>) -> HandlerError {
    cx.url_elicitation_required(vec![ElicitUrlParams::new("Sign in.", "https://example.com/login")])
}

fn main() {}
