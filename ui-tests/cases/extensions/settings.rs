//! Only an extension that was advertised has settings.

use mcp_typestate::caps::Extensions;
use mcp_typestate::{Client, Error};
use search_extension::Search;

async fn run(client: Client<Extensions>) -> Result<(), Error> {
    client.settings::<Search>()?;
    Ok(())
}

fn main() {}
