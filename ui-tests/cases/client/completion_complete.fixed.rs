//! The set has `Completions`.

use mcp_typestate::caps::{Completions, Prompts};
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Prompts, Completions)>) -> Result<(), Error> {
    client.completion_complete(CompleteParams::prompt("review", "language", "ru")).await?;
    Ok(())
}

fn main() {}
