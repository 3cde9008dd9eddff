//! The handler runs only in the revisions that have it.

use mcp_typestate::revision::HandshakeRevisions;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<(), (), HandshakeRevisions>, _: NoArguments) -> Result<(), HandlerError> {
    cx.ping().await?;
    Ok(())
}

fn main() {}
