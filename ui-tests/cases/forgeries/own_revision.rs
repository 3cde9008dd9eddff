//! A revision type of your own could claim to be older than the revision that is agreed.

use mcp_typestate::revision::{Revisions, V2024_11_05, V2026_07_28};

struct Mine;

impl Revisions for Mine {
    type Oldest = V2026_07_28;
    type Newest = V2024_11_05;
}

fn main() {}
