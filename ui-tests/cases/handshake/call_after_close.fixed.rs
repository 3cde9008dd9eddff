//! The call comes first.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.tools_list().await?;
    client.close().await;
    Ok(())
}

fn main() {}
