//! `close` ends the connection, and consumes the client.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.close().await;
    client.tools_list().await?;
    Ok(())
}

fn main() {}
