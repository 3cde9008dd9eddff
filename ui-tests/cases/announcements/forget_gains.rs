//! `forget` cannot turn a handle into one for a capability that was never advertised.

use mcp_typestate::caps::{Logging, ToolsListChanged};
use mcp_typestate::server::ServerHandle;

fn for_logs(handle: &ServerHandle<ToolsListChanged>) -> ServerHandle<Logging> {
    handle.forget()
}

fn main() {}
