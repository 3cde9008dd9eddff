//! There are no subscriptions to watch unless the server advertises `resources.subscribe`.

use mcp_typestate::caps::ResourcesListChanged;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ResourcesListChanged>) {
    handle.while_subscribed(|_| async {});
}

fn main() {}
