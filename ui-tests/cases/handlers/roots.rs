//! `roots/list` needs the client's `roots` capability, and this handler asks for none.

use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    cx.roots("roots").or_rerun()?;
    Ok(())
}

fn main() {}
