//! A form needs `elicitation.form`, also when its schema is made at run time.

use mcp_typestate::caps::ElicitationUrl;
use mcp_typestate::protocol::Object;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<ElicitationUrl>, _: NoArguments) -> Result<(), HandlerError> {
    cx.elicit_with_schema("confirm", "Go on?", Object::new()).or_rerun()?;
    Ok(())
}

fn main() {}
