//! No client can have subscribed unless the server advertises `resources.subscribe`.

use mcp_typestate::caps::ResourcesListChanged;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ResourcesListChanged>) {
    handle.resource_updated("note://today");
}

fn main() {}
