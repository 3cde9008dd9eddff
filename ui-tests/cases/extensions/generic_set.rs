//! Nothing says that a generic set has the extension.

use mcp_typestate::{Client, Error};
use search_extension::Query;

async fn run<S>(client: Client<S>) -> Result<(), Error> {
    client.request(Query { text: "tides".into() }).await?;
    Ok(())
}

fn main() {}
