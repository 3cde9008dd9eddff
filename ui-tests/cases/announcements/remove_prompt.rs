//! Without `prompts.listChanged`, clients would go on offering a prompt that has been removed.

use mcp_typestate::caps::Prompts;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<Prompts>) {
    handle.remove_prompt("review");
}

fn main() {}
