//! The set has `Search`.

use mcp_typestate::{Client, Error};
use search_extension::Search;

async fn run(client: Client<Search>) -> Result<(), Error> {
    client.settings::<Search>()?;
    Ok(())
}

fn main() {}
