//! The fixture on standard input and output.

use mcp_typestate::transport::Stream;

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    peers::fixture::server().serve(Stream::stdio()).await
}
