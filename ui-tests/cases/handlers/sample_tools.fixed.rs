//! The context asks for `SamplingTools`, so the handler runs only for clients that have it.

use mcp_typestate::caps::SamplingTools;
use mcp_typestate::protocol::Tool;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<SamplingTools>, _: NoArguments) -> Result<(), HandlerError> {
    let clock = Tool::new("clock", serde_json::json!({"type": "object"}));
    cx.sample("time", 200).tools([clock]).user("What time is it?").ask().or_rerun()?;
    Ok(())
}

fn main() {}
