//! The function requires it of the set.

use mcp_typestate::{Client, Error, Has};
use search_extension::{Query, Search};

async fn run<S: Has<Search>>(client: Client<S>) -> Result<(), Error> {
    client.request(Query { text: "tides".into() }).await?;
    Ok(())
}

fn main() {}
