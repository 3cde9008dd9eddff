//! The set has `Search`.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};
use search_extension::{Index, Search};

async fn run(client: Client<(Tools, Search)>) -> Result<(), Error> {
    client.notify(Index { document: "Tides.".into() }).await?;
    Ok(())
}

fn main() {}
