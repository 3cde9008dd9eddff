//! It uses the name from the wire.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.tools_call("forecast", ()).await?;
    Ok(())
}

fn main() {}
