//! The set has `ResourcesListChanged`, which implies `Resources`.

use mcp_typestate::caps::ResourcesListChanged;
use mcp_typestate::{Client, Error};

async fn run(client: Client<ResourcesListChanged>) -> Result<(), Error> {
    client.resources_list_changed().await?.next().await;
    Ok(())
}

fn main() {}
