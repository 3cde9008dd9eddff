//! Both sets have `Prompts`.

use mcp_typestate::caps::{Logging, Prompts, Tools};
use mcp_typestate::{Client, Error, Intersection};

async fn run(client: Client<Intersection<(Tools, Prompts), (Prompts, Logging)>>) -> Result<(), Error> {
    client.prompts_list().await?;
    Ok(())
}

fn main() {}
