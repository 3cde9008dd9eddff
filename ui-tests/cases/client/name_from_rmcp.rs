//! Methods are named after the wire, and not as in rmcp.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.call_tool("forecast", ()).await?;
    Ok(())
}

fn main() {}
