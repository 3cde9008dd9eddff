//! `Tool` is the definition of one tool; the marker is `caps::Tools`.

use std::process::Command;

use mcp_typestate::protocol::Tool;
use mcp_typestate::{Client, Error, Policy};

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Tool>(server).await?;
    Ok(())
}

fn main() {}
