//! The set has `PromptsListChanged`, which implies `Prompts`.

use mcp_typestate::caps::PromptsListChanged;
use mcp_typestate::{Client, Error};

async fn run(client: Client<PromptsListChanged>) -> Result<(), Error> {
    client.prompts_list_changed().await?.next().await;
    Ok(())
}

fn main() {}
