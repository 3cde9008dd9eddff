//! `on_changing_roots` advertises the flag, and gives the only `RootsNotifier`.

use mcp_typestate::client::{ClientBuilder, RootsNotifier};

fn build(builder: ClientBuilder) -> (ClientBuilder, RootsNotifier) {
    let (builder, notifier) = builder.on_changing_roots(|| async { Ok(Vec::new()) });
    notifier.notify();
    (builder, notifier)
}

fn main() {}
