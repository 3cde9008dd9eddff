//! A client with no pin may have agreed 2026-07-28, which has no `ping`.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.ping().await?;
    Ok(())
}

fn main() {}
