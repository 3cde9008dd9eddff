//! What has been forgotten is no longer proven.

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, Prompts)>) -> Result<(), Error> {
    client.forget::<Prompts>().tools_list().await?;
    Ok(())
}

fn main() {}
