//! Without `resources.listChanged`, clients would never hear of a template that is relayed.

use mcp_typestate::caps::Resources;
use mcp_typestate::protocol::ResourceTemplate;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<Resources>, templates: Vec<ResourceTemplate>) {
    handle.relay_resource_templates(templates);
}

fn main() {}
