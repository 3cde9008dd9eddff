//! A struct could be meant as text or as structured content, so a tool must say which.

use mcp_typestate::Server;
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Weather {
    celsius: f64,
}

async fn weather(_: Context, _: NoArguments) -> Result<Weather, HandlerError> {
    Ok(Weather { celsius: 21.0 })
}

fn build() -> ServerBuilder {
    Server::builder("weather", "1.0").tool("weather", "Gives the temperature.", weather)
}

fn main() {}
