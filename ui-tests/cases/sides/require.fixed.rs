//! Where both sides have a path, the client's marker begins with `Client`.

use mcp_typestate::caps::ClientTasks;
use mcp_typestate::server::ServerBuilder;

fn build(builder: ServerBuilder) -> ServerBuilder {
    builder.require::<ClientTasks>()
}

fn main() {}
