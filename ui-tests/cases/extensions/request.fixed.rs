//! The set has `Search`.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};
use search_extension::{Query, Search};

async fn run(client: Client<(Tools, Search)>) -> Result<(), Error> {
    client.request(Query { text: "tides".into() }).await?;
    Ok(())
}

fn main() {}
