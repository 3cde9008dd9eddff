//! The lock file does not let `count` run as a task.

use mcp_typestate::{Client, Error, contract};

contract!(mod library = "locks/library.mcp.lock");

async fn run(client: Client<library::Contract, library::Revision>) -> Result<(), Error> {
    client.call_as_task(library::Count::new()).await?;
    Ok(())
}

fn main() {}
