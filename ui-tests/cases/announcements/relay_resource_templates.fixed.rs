//! The handle was made with `ResourcesListChanged`, which also advertises it.

use mcp_typestate::caps::ResourcesListChanged;
use mcp_typestate::protocol::ResourceTemplate;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ResourcesListChanged>, templates: Vec<ResourceTemplate>) {
    handle.relay_resource_templates(templates);
}

fn main() {}
