//! Error -32042 sends the user to a URL, so only a client with `elicitation.url` may get it.

use mcp_typestate::protocol::ElicitUrlParams;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<(), (), V2025_11_25>, _: NoArguments) -> Result<(), HandlerError> {
    let page = ElicitUrlParams::new("Sign in.", "https://example.com/login");
    Err(cx.url_elicitation_required(vec![page]))
}

fn main() {}
