//! A failed `narrow` gives it back, to try a smaller set.

use mcp_typestate::Error;
use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::client::Negotiated;

async fn run(negotiated: Negotiated) -> Result<(), Error> {
    if let Err(refused) = negotiated.narrow::<(Tools, Prompts)>().await {
        refused.into_negotiated().narrow::<Tools>().await?;
    }
    Ok(())
}

fn main() {}
