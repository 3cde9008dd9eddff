//! The context asks for `SamplingTools`, so the handler runs only for clients that have it.

use mcp_typestate::caps::SamplingTools;
use mcp_typestate::protocol::ToolChoiceMode;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<SamplingTools>, _: NoArguments) -> Result<(), HandlerError> {
    cx.sample("poem", 200).tool_choice(ToolChoiceMode::None).user("Write a poem.").ask().or_rerun()?;
    Ok(())
}

fn main() {}
