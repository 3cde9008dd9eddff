//! A server with `tools` need not say when they change: that is the flag `tools.listChanged`.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.tools_list_changed().await?.next().await;
    Ok(())
}

fn main() {}
