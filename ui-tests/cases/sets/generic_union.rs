//! A union is checked as a whole, so a generic one needs its own bound.

use std::process::Command;

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::DefaultRevisions;
use mcp_typestate::{Client, Error, Policy, Provable, ServerSide};

async fn run<S>(server: Command) -> Result<(), Error>
where
    S: Provable<ServerSide, DefaultRevisions>,
{
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<(Tools, S)>(server).await?;
    Ok(())
}

fn main() {}
