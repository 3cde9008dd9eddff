//! The set has `Tools`.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Resources, Tools)>) -> Result<(), Error> {
    client.tools_call("search", ()).await?;
    Ok(())
}

fn main() {}
