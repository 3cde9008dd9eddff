//! `call` takes the struct of a tool, not JSON.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(serde_json::json!({"query": "tides"})).await?;
    Ok(())
}

fn main() {}
