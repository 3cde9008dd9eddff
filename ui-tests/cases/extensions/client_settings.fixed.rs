//! The context asks for `SearchStatus`, so the handler runs only for clients that have it.

use mcp_typestate::server::{Context, HandlerError, NoArguments};
use search_extension::SearchStatus;

async fn handler(cx: Context<SearchStatus>, _: NoArguments) -> Result<(), HandlerError> {
    cx.settings::<SearchStatus>()?;
    Ok(())
}

fn main() {}
