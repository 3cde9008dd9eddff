//! `narrow` does both, and gives a client.

use mcp_typestate::Error;
use mcp_typestate::caps::Tools;
use mcp_typestate::client::Negotiated;

async fn run(negotiated: Negotiated) -> Result<(), Error> {
    negotiated.narrow::<Tools>().await?.tools_list().await?;
    Ok(())
}

fn main() {}
