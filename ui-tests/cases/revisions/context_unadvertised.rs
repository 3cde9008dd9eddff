//! From 2025-11-25, `includeContext` needs a capability.

use mcp_typestate::caps::Sampling;
use mcp_typestate::protocol::IncludeContext;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling, (), V2025_11_25>, _: NoArguments) -> Result<(), HandlerError> {
    let request = cx.sample("sum", 200).user("Sum it up.");
    request.include_context_unadvertised(IncludeContext::ThisServer).ask().or_rerun()?;
    Ok(())
}

fn main() {}
