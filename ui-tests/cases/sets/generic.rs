//! Generic code has only what its bounds say, whatever its callers have.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error, Has};

async fn index<S: Has<Tools>>(client: &Client<S>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
