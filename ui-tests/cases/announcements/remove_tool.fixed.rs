//! The handle was made with `ToolsListChanged`, which also advertises it.

use mcp_typestate::caps::ToolsListChanged;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ToolsListChanged>) {
    handle.remove_tool("clock");
}

fn main() {}
