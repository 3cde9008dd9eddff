//! An extension's notification is gated like its requests.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};
use search_extension::Index;

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.notify(Index { document: "Tides.".into() }).await?;
    Ok(())
}

fn main() {}
