//! Passing on a request for the model needs the client's `sampling` capability too.

use mcp_typestate::protocol::CreateMessageParams;
use mcp_typestate::server::{Context, HandlerError};

async fn handler(cx: Context, params: CreateMessageParams) -> Result<(), HandlerError> {
    cx.sample_raw("relayed", params).or_rerun()?;
    Ok(())
}

fn main() {}
