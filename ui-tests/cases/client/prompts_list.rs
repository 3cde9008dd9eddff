//! `prompts/list` needs the server's `prompts` capability, and only `tools` was proven.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.prompts_list().await?;
    Ok(())
}

fn main() {}
