//! The context asks for `Roots`, so the handler runs only for clients that have it.

use mcp_typestate::caps::Roots;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<Roots>, _: NoArguments) -> Result<(), HandlerError> {
    cx.roots("roots").or_rerun()?;
    Ok(())
}

fn main() {}
