//! A client that shows forms need not open URLs: that is `elicitation.url`.

use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::protocol::ElicitUrlParams;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

async fn handler(cx: Context<ElicitationForm>, _: NoArguments) -> Result<(), HandlerError> {
    let page = ElicitUrlParams::new("Sign in.", "https://example.com/login");
    cx.elicit_url("login", page).or_rerun()?;
    Ok(())
}

fn main() {}
