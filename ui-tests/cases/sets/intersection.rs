//! An intersection has only what both of its sets have.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{Client, Error, Intersection};

async fn run(client: Client<Intersection<(Tools, Prompts), Tools>>) -> Result<(), Error> {
    client.prompts_list().await?;
    Ok(())
}

fn main() {}
