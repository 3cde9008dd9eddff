//! Without `tools.listChanged`, clients would never hear of a tool that is added while serving.

use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::Tool;
use mcp_typestate::server::{Context, NoArguments, ServerHandle};

fn announce(handle: &ServerHandle<Tools>) {
    let clock = Tool::new("clock", serde_json::json!({"type": "object"}));
    handle.add_tool(clock, |_: Context, _: NoArguments| async { Ok("noon") }).expect("it is a valid tool");
}

fn main() {}
