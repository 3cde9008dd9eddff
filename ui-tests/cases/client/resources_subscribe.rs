//! A parent does not imply its child: `resources` alone does not allow subscribing.

use mcp_typestate::caps::Resources;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Resources>) -> Result<(), Error> {
    client.resources_subscribe("note://today").await?.next().await;
    Ok(())
}

fn main() {}
