//! The set has `ResourcesSubscribe`, which implies `Resources`.

use mcp_typestate::caps::ResourcesSubscribe;
use mcp_typestate::{Client, Error};

async fn run(client: Client<ResourcesSubscribe>) -> Result<(), Error> {
    client.resources_subscribe("note://today").await?.next().await;
    Ok(())
}

fn main() {}
