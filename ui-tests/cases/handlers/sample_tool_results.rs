//! A conversation that holds tool results needs `sampling.tools` too.

use mcp_typestate::caps::Sampling;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling>, _: NoArguments) -> Result<(), HandlerError> {
    let answer = cx.sample("first", 200).user("What time is it?").ask().or_rerun()?;
    cx.sample("second", 200).tool_results(answer, []).ask().or_rerun()?;
    Ok(())
}

fn main() {}
