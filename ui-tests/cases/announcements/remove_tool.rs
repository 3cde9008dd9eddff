//! Without `tools.listChanged`, clients would go on offering a tool that has been removed.

use mcp_typestate::caps::Tools;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<Tools>) {
    handle.remove_tool("clock");
}

fn main() {}
