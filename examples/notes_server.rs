//! A server on standard input and output, for any host to start. Its handlers are in `notes/mod.rs`.

mod notes;

use mcp_typestate::transport::Stream;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    notes::server()?.serve(Stream::stdio()).await?;
    Ok(())
}
