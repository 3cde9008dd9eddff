//! The tool is proven, but not that the server runs tools as tasks.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Index, library::Revision>) -> Result<(), Error> {
    client.call_as_task(library::Index::new()).await?;
    Ok(())
}

fn main() {}
