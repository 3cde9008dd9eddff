//! `or_rerun` takes the answer, or ends this run.

use mcp_typestate::caps::Roots;
use mcp_typestate::server::{Context, HandlerError};

async fn folders(cx: Context<Roots>) -> Result<usize, HandlerError> {
    Ok(cx.roots("folders").or_rerun()?.len())
}

fn main() {}
