//! `prompts/get` needs the server's `prompts` capability, and only `tools` was proven.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.prompts_get("review", ()).await?;
    Ok(())
}

fn main() {}
