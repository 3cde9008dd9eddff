//! The context asks for `ElicitationForm`, so the handler runs only for clients that have it.

use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Project {
    name: String,
}

async fn handler(cx: Context<ElicitationForm>, _: NoArguments) -> Result<(), HandlerError> {
    cx.elicit::<Project>("project", "What is it called?").or_rerun()?;
    Ok(())
}

fn main() {}
