//! The context asks for `Sampling`, so the handler runs only for clients that have it.

use mcp_typestate::caps::Sampling;
use mcp_typestate::protocol::CreateMessageParams;
use mcp_typestate::server::{Context, HandlerError};

async fn handler(cx: Context<Sampling>, params: CreateMessageParams) -> Result<(), HandlerError> {
    cx.sample_raw("relayed", params).or_rerun()?;
    Ok(())
}

fn main() {}
