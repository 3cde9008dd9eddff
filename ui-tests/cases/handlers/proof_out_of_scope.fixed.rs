//! The context that `try_with` returned is the one that is used.

use mcp_typestate::caps::Roots;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    if let Ok(cx) = cx.try_with::<Roots>() {
        cx.roots("roots").or_rerun()?;
    }
    Ok(())
}

fn main() {}
