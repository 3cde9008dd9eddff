//! A client may say that its roots changed only if it advertises `roots.listChanged`, as `on_roots` does not.

use mcp_typestate::client::{ClientBuilder, RootsNotifier};

fn build(builder: ClientBuilder) -> ClientBuilder {
    let builder = builder.on_roots(|| async { Ok(Vec::new()) });
    RootsNotifier::new().notify();
    builder
}

fn main() {}
