//! The set has `Prompts`.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, Prompts)>) -> Result<(), Error> {
    client.prompts_list().await?;
    Ok(())
}

fn main() {}
