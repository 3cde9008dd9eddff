//! `Tools` is kept.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, Prompts)>) -> Result<(), Error> {
    client.forget::<Tools>().tools_list().await?;
    Ok(())
}

fn main() {}
