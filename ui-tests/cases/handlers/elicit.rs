//! A client with `elicitation` may have URL mode only; a form needs `elicitation.form`.

use mcp_typestate::caps::Elicitation;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Project {
    name: String,
}

async fn handler(cx: Context<Elicitation>, _: NoArguments) -> Result<(), HandlerError> {
    cx.elicit::<Project>("project", "What is it called?").or_rerun()?;
    Ok(())
}

fn main() {}
