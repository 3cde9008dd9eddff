//! A builder has no server to call.

use mcp_typestate::client::ClientBuilder;
use mcp_typestate::{Error, Policy};

async fn run(builder: ClientBuilder<Policy>) -> Result<(), Error> {
    builder.tools_list().await?;
    Ok(())
}

fn main() {}
