//! `tools/list` needs the server's `tools` capability, and only `prompts` was proven.

use mcp_typestate::caps::Prompts;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Prompts>) -> Result<(), Error> {
    client.tools_list().await?;
    Ok(())
}

fn main() {}
