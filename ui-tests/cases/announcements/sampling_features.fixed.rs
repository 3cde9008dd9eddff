//! It advertises only sub-flags of `sampling`.

use mcp_typestate::caps::SamplingTools;
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::protocol::RpcError;

fn build(builder: ClientBuilder) -> ClientBuilder {
    builder.on_sampling_with(SamplingTools, |_| async { Err(RpcError::internal("no model")) })
}

fn main() {}
