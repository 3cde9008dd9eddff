//! It calls `build` first.

use mcp_typestate::Server;
use mcp_typestate::transport::Stream;

async fn run() -> Result<(), Box<dyn std::error::Error>> {
    Ok(Server::builder("dice", "1.0").build()?.serve(Stream::stdio()).await?)
}

fn main() {}
