//! The real marker is used.

use mcp_typestate::caps::Resources;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Resources>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
