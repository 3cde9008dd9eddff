//! `resources/read` needs the server's `resources` capability, and only `tools` was proven.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.resources_read("note://today").await?;
    Ok(())
}

fn main() {}
