//! The handler runs only in a revision before that.

use mcp_typestate::caps::Sampling;
use mcp_typestate::protocol::IncludeContext;
use mcp_typestate::revision::V2025_06_18;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling, (), V2025_06_18>, _: NoArguments) -> Result<(), HandlerError> {
    let request = cx.sample("sum", 200).user("Sum it up.");
    request.include_context_unadvertised(IncludeContext::ThisServer).ask().or_rerun()?;
    Ok(())
}

fn main() {}
