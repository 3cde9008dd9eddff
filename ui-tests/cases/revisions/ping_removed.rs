//! 2026-07-28 removed `ping`.

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools, V2026_07_28>) -> Result<(), Error> {
    client.ping().await?;
    Ok(())
}

fn main() {}
