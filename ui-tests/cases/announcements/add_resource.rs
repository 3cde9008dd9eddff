//! Without `resources.listChanged`, clients would never hear of a resource that is added while serving.

use mcp_typestate::caps::Resources;
use mcp_typestate::protocol::Resource;
use mcp_typestate::server::{Context, ServerHandle};

fn announce(handle: &ServerHandle<Resources>) {
    handle.add_resource(Resource::new("note://today", "Today"), |_: Context| async { Ok("Buy milk.") });
}

fn main() {}
