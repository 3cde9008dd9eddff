//! A handler can read a client's settings only for an extension that it asks for.

use mcp_typestate::server::{Context, HandlerError, NoArguments};
use search_extension::SearchStatus;

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    cx.settings::<SearchStatus>()?;
    Ok(())
}

fn main() {}
