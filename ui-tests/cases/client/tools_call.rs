//! `tools/call` needs the server's `tools` capability, and only `resources` was proven.

use mcp_typestate::caps::Resources;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Resources>) -> Result<(), Error> {
    client.tools_call("search", ()).await?;
    Ok(())
}

fn main() {}
