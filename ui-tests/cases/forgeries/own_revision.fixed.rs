//! An alias names a range of the library's revisions.

use mcp_typestate::revision::{Between, V2024_11_05, V2026_07_28};

type Mine = Between<V2024_11_05, V2026_07_28>;

fn main() {}
