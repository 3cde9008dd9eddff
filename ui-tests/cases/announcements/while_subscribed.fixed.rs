//! The handle was made with `ResourcesSubscribe`, which also advertises it.

use mcp_typestate::caps::ResourcesSubscribe;
use mcp_typestate::server::ServerHandle;

fn announce(handle: &ServerHandle<ResourcesSubscribe>) {
    handle.while_subscribed(|_| async {});
}

fn main() {}
