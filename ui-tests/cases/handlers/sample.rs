//! `sampling/createMessage` needs the client's `sampling` capability, and this handler asks for none.

use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context, _: NoArguments) -> Result<(), HandlerError> {
    cx.sample("poem", 200).user("Write a poem.").ask().or_rerun()?;
    Ok(())
}

fn main() {}
