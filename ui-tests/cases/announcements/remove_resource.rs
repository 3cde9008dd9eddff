//! Without `resources.listChanged`, clients would go on offering a resource that has been removed.

use mcp_typestate::caps::Resources;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<Resources>) {
    handle.remove_resource("note://today");
}

fn main() {}
