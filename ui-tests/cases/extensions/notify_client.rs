//! A handler may send an extension's notification only to a client that advertised it.

use mcp_typestate::server::{Context, HandlerError, NoArguments};
use search_extension::Scanned;

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    cx.notify(Scanned { count: 3 }).await?;
    Ok(())
}

fn main() {}
