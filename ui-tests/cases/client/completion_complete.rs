//! `completion/complete` needs the server's `completions` capability, and only `prompts` was proven.

use mcp_typestate::caps::Prompts;
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Prompts>) -> Result<(), Error> {
    client.completion_complete(CompleteParams::prompt("review", "language", "ru")).await?;
    Ok(())
}

fn main() {}
