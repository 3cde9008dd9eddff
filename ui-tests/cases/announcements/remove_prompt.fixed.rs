//! The handle was made with `PromptsListChanged`, which also advertises it.

use mcp_typestate::caps::PromptsListChanged;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<PromptsListChanged>) {
    handle.remove_prompt("review");
}

fn main() {}
