//! The set has `Tools`.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Prompts, Tools)>) -> Result<(), Error> {
    client.tools_list_page(None).await?;
    Ok(())
}

fn main() {}
