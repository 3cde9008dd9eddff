//! A handle cannot advertise `completions`, because it does not implement them.

use mcp_typestate::caps::Completions;
use mcp_typestate::server::ServerBuilder;

fn build(mut builder: ServerBuilder) -> ServerBuilder {
    builder.handle::<Completions>();
    builder
}

fn main() {}
