//! `try_with` adds what it checked, and no more.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{Client, Error, Has};

async fn index<S: Has<Tools>>(client: &Client<S>) -> Result<(), Error> {
    if let Ok(client) = client.try_with::<Prompts>() {
        client.resources_list().await?;
    }
    Ok(())
}

fn main() {}
