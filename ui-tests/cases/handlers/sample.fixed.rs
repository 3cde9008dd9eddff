//! The context asks for `Sampling`, so the handler runs only for clients that have it.

use mcp_typestate::caps::Sampling;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling>, _: NoArguments) -> Result<(), HandlerError> {
    cx.sample("poem", 200).user("Write a poem.").ask().or_rerun()?;
    Ok(())
}

fn main() {}
