//! The older revision comes first.

use mcp_typestate::client::ClientBuilder;
use mcp_typestate::revision::{Between, V2025_03_26, V2025_11_25};

fn build(builder: ClientBuilder) {
    let _pinned = builder.revision::<Between<V2025_03_26, V2025_11_25>>();
}

fn main() {}
