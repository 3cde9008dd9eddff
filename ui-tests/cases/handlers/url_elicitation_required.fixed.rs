//! The context asks for `ElicitationUrl`, so the handler runs only for clients that have it.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::protocol::ElicitUrlParams;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<ElicitationUrl, (), V2025_11_25>, _: NoArguments) -> Result<(), HandlerError> {
    let page = ElicitUrlParams::new("Sign in.", "https://example.com/login");
    Err(cx.url_elicitation_required(vec![page]))
}

fn main() {}
