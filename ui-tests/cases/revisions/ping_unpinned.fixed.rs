//! `try_revision` checks which revision was agreed.

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::HandshakeRevisions;
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    if let Ok(client) = client.try_revision::<HandshakeRevisions>() {
        client.ping().await?;
    }
    Ok(())
}

fn main() {}
