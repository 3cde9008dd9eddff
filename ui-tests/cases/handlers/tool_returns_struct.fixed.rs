//! `Structured` makes it structured content, with an output schema.

use mcp_typestate::Server;
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder, Structured};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Weather {
    celsius: f64,
}

async fn weather(_: Context, _: NoArguments) -> Result<Structured<Weather>, HandlerError> {
    Ok(Structured(Weather { celsius: 21.0 }))
}

fn build() -> ServerBuilder {
    Server::builder("weather", "1.0").tool("weather", "Gives the temperature.", weather)
}

fn main() {}
