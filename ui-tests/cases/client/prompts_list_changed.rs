//! A server with `prompts` need not say when they change: that is the flag `prompts.listChanged`.

use mcp_typestate::caps::Prompts;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Prompts>) -> Result<(), Error> {
    client.prompts_list_changed().await?.next().await;
    Ok(())
}

fn main() {}
