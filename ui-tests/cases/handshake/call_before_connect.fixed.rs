//! It connects first.

use std::process::Command;

use mcp_typestate::caps::Tools;
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::{Error, Policy};

async fn run(builder: ClientBuilder<Policy>, server: Command) -> Result<(), Error> {
    builder.connect::<Tools>(server).await?.tools_list().await?;
    Ok(())
}

fn main() {}
