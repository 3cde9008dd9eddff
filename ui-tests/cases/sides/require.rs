//! `require` lists what every client must have, and `tasks` with no prefix is the server's.

use mcp_typestate::caps::Tasks;
use mcp_typestate::server::ServerBuilder;

fn build(builder: ServerBuilder) -> ServerBuilder {
    builder.require::<Tasks>()
}

fn main() {}
