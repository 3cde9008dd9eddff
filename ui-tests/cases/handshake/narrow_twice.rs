//! A handshake ends once, so `narrow` consumes the `Negotiated`.

use mcp_typestate::Error;
use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::client::Negotiated;

async fn run(negotiated: Negotiated) -> Result<(), Error> {
    if negotiated.narrow::<(Tools, Prompts)>().await.is_err() {
        negotiated.narrow::<Tools>().await?;
    }
    Ok(())
}

fn main() {}
