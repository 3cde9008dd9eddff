//! A server with `resources` need not say when they change: that is the flag `resources.listChanged`.

use mcp_typestate::caps::Resources;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Resources>) -> Result<(), Error> {
    client.resources_list_changed().await?.next().await;
    Ok(())
}

fn main() {}
