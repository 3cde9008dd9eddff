//! A sampling handler cannot advertise `roots`, because it does not implement them.

use mcp_typestate::caps::Roots;
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::protocol::RpcError;

fn build(builder: ClientBuilder) -> ClientBuilder {
    builder.on_sampling_with(Roots, |_| async { Err(RpcError::internal("no model")) })
}

fn main() {}
