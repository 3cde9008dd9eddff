//! Offering tools to the model needs `sampling.tools`, which `sampling` does not imply.

use mcp_typestate::caps::Sampling;
use mcp_typestate::protocol::Tool;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Sampling>, _: NoArguments) -> Result<(), HandlerError> {
    let clock = Tool::new("clock", serde_json::json!({"type": "object"}));
    cx.sample("time", 200).tools([clock]).user("What time is it?").ask().or_rerun()?;
    Ok(())
}

fn main() {}
