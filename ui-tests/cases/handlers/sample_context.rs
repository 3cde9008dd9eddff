//! Asking for the client's own context needs `sampling.context`, which `sampling` does not imply.

use mcp_typestate::caps::Sampling;
use mcp_typestate::protocol::IncludeContext;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling>, _: NoArguments) -> Result<(), HandlerError> {
    cx.sample("sum", 200).include_context(IncludeContext::ThisServer).user("Sum it up.").ask().or_rerun()?;
    Ok(())
}

fn main() {}
