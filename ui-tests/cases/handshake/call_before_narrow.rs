//! A `Negotiated` has proven nothing and has not sent `notifications/initialized`, so it cannot call.

use mcp_typestate::Error;
use mcp_typestate::client::Negotiated;

async fn run(negotiated: Negotiated) -> Result<(), Error> {
    negotiated.tools_list().await?;
    Ok(())
}

fn main() {}
