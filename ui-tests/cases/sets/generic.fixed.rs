//! The bound asks for `Resources` too.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Error, Has};

async fn index<S: Has<Tools> + Has<Resources>>(client: &Client<S>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
