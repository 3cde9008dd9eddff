//! The handle was made with `ToolsListChanged`, which also advertises it.

use mcp_typestate::caps::ToolsListChanged;
use mcp_typestate::protocol::{CallToolResult, Tool};
use mcp_typestate::server::{Context, ServerHandle};

fn announce(handle: &ServerHandle<ToolsListChanged>, tool: Tool) {
    handle.relay_tool(tool, |_: Context, _| async { Ok(CallToolResult::new([])) });
}

fn main() {}
