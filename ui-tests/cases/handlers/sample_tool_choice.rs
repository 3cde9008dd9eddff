//! `toolChoice` needs `sampling.tools`, even to forbid tools.

use mcp_typestate::caps::Sampling;
use mcp_typestate::protocol::ToolChoiceMode;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling>, _: NoArguments) -> Result<(), HandlerError> {
    cx.sample("poem", 200).tool_choice(ToolChoiceMode::None).user("Write a poem.").ask().or_rerun()?;
    Ok(())
}

fn main() {}
