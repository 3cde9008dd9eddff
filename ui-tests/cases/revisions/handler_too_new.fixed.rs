//! The server speaks a revision that has it.

use mcp_typestate::Server;
use mcp_typestate::caps::Elicitation;
use mcp_typestate::revision::V2025_06_18;
use mcp_typestate::server::{BuildError, Context, HandlerError, NoArguments};

async fn now(_: Context<Elicitation>, _: NoArguments) -> Result<String, HandlerError> {
    Ok("noon".to_owned())
}

fn build() -> Result<Server, BuildError> {
    Server::builder("clock", "1.0").revision::<V2025_06_18>().tool("now", "Tells the time.", now).build()
}

fn main() {}
