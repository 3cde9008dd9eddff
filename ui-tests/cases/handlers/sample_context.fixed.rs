//! The context asks for `SamplingContext`, so the handler runs only for clients that have it.

use mcp_typestate::caps::SamplingContext;
use mcp_typestate::protocol::IncludeContext;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<SamplingContext>, _: NoArguments) -> Result<(), HandlerError> {
    cx.sample("sum", 200).include_context(IncludeContext::ThisServer).user("Sum it up.").ask().or_rerun()?;
    Ok(())
}

fn main() {}
