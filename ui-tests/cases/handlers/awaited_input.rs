//! A handler cannot wait for the client's answer, because 2026-07-28 ends the request to ask.

use mcp_typestate::caps::Roots;
use mcp_typestate::server::{Context, HandlerError};

async fn folders(cx: Context<Roots>) -> Result<usize, HandlerError> {
    Ok(cx.roots("folders").await?.len())
}

fn main() {}
