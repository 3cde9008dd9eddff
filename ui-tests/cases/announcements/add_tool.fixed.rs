//! The handle was made with `ToolsListChanged`, which also advertises it.

use mcp_typestate::caps::ToolsListChanged;
use mcp_typestate::protocol::Tool;
use mcp_typestate::server::{Context, NoArguments, ServerHandle};

fn announce(handle: &ServerHandle<ToolsListChanged>) {
    let clock = Tool::new("clock", serde_json::json!({"type": "object"}));
    handle.add_tool(clock, |_: Context, _: NoArguments| async { Ok("noon") }).expect("it is a valid tool");
}

fn main() {}
