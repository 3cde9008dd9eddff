//! The context asks for `ElicitationForm`, so the handler runs only for clients that have it.

use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::protocol::Object;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<ElicitationForm>, _: NoArguments) -> Result<(), HandlerError> {
    cx.elicit_with_schema("confirm", "Go on?", Object::new()).or_rerun()?;
    Ok(())
}

fn main() {}
