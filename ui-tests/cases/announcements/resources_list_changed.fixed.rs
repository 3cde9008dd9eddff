//! The handle was made with `ResourcesListChanged`, which also advertises it.

use mcp_typestate::caps::ResourcesListChanged;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ResourcesListChanged>) {
    handle.resources_list_changed();
}

fn main() {}
