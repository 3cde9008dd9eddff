//! `tools_call` calls by name.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.tools_call("search", serde_json::json!({"query": "tides"})).await?;
    Ok(())
}

fn main() {}
