//! Without `tools.listChanged`, clients would never hear of a tool that is relayed.

use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::{CallToolResult, Tool};
use mcp_typestate::server::{Context, ServerHandle};

fn announce(handle: &ServerHandle<Tools>, tool: Tool) {
    handle.relay_tool(tool, |_: Context, _| async { Ok(CallToolResult::new([])) });
}

fn main() {}
