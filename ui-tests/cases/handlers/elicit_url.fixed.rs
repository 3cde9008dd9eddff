//! The context asks for `ElicitationUrl`, so the handler runs only for clients that have it.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::protocol::ElicitUrlParams;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<ElicitationUrl>, _: NoArguments) -> Result<(), HandlerError> {
    let page = ElicitUrlParams::new("Sign in.", "https://example.com/login");
    cx.elicit_url("login", page).or_rerun()?;
    Ok(())
}

fn main() {}
