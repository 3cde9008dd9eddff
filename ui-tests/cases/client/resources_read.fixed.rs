//! The set has `Resources`.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, Resources)>) -> Result<(), Error> {
    client.resources_read("note://today").await?;
    Ok(())
}

fn main() {}
