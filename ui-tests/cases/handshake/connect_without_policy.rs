//! There is no default policy: an application must say what it will use.

use std::process::Command;

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

async fn run(server: Command) -> Result<(), Error> {
    Client::builder("indexer", "1.0").connect::<Tools>(server).await?;
    Ok(())
}

fn main() {}
