//! The lock file declines `delete_project`, so there is no type to call it with.

use mcp_typestate::{Client, Error, contract};

contract!(mod notes = "locks/notes.mcp.lock");

async fn run(client: Client<notes::Contract, notes::Revision>) -> Result<(), Error> {
    client.call(notes::DeleteProject {}).await?;
    Ok(())
}

fn main() {}
