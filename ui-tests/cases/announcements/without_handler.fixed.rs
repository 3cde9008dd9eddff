//! Adding the handler is what advertises `completions`.

use mcp_typestate::server::{Context, ServerBuilder};

fn build(builder: ServerBuilder) -> ServerBuilder {
    builder.completions(|_: Context, _| async { Ok(vec!["rust".to_owned()]) })
}

fn main() {}
