//! The context asks for `SamplingTools`, so the handler runs only for clients that have it.

use mcp_typestate::caps::SamplingTools;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<SamplingTools>, _: NoArguments) -> Result<(), HandlerError> {
    let answer = cx.sample("first", 200).user("What time is it?").ask().or_rerun()?;
    cx.sample("second", 200).tool_results(answer, []).ask().or_rerun()?;
    Ok(())
}

fn main() {}
