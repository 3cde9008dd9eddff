//! It checks for both.

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::{Client, Error, Has};

async fn index<S: Has<Tools>>(client: &Client<S>) -> Result<(), Error> {
    if let Ok(client) = client.try_with::<(Prompts, Resources)>() {
        client.resources_list().await?;
    }
    Ok(())
}

fn main() {}
