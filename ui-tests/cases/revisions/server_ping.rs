//! A handler with no pin also runs in 2026-07-28, which has no `ping`.

use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    cx.ping().await?;
    Ok(())
}

fn main() {}
