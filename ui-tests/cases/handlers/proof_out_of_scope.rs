//! `try_with` returns a new context, and leaves the type of the old one as it was.

use mcp_typestate::caps::Roots;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    if cx.try_with::<Roots>().is_ok() {
        cx.roots("roots").or_rerun()?;
    }
    Ok(())
}

fn main() {}
