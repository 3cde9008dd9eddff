//! The handle had both, and one is dropped.

use mcp_typestate::caps::{Logging, ToolsListChanged};
use mcp_typestate::server::ServerHandle;

fn for_logs(handle: &ServerHandle<(ToolsListChanged, Logging)>) -> ServerHandle<Logging> {
    handle.forget()
}

fn main() {}
