//! A server may announce a new list of resources only if it advertises `resources.listChanged`.

use mcp_typestate::caps::ResourcesSubscribe;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ResourcesSubscribe>) {
    handle.resources_list_changed();
}

fn main() {}
