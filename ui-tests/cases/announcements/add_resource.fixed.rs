//! The handle was made with `ResourcesListChanged`, which also advertises it.

use mcp_typestate::caps::ResourcesListChanged;
use mcp_typestate::protocol::Resource;
use mcp_typestate::server::{Context, ServerHandle};

fn announce(handle: &ServerHandle<ResourcesListChanged>) {
    handle.add_resource(Resource::new("note://today", "Today"), |_: Context| async { Ok("Buy milk.") });
}

fn main() {}
