//! The set has `ToolsListChanged`, which implies `Tools`.

use mcp_typestate::caps::ToolsListChanged;
use mcp_typestate::{Client, Error};

async fn run(client: Client<ToolsListChanged>) -> Result<(), Error> {
    client.tools_list_changed().await?.next().await;
    Ok(())
}

fn main() {}
