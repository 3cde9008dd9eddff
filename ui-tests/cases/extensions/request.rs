//! An extension's request needs the server to have advertised that extension.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};
use search_extension::Query;

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.request(Query { text: "tides".into() }).await?;
    Ok(())
}

fn main() {}
