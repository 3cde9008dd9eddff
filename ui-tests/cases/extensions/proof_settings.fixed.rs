//! The set has `Search`.

use mcp_typestate::Proof;
use mcp_typestate::caps::Tools;
use search_extension::{Search, SearchSettings};

fn settings(proof: &Proof<(Tools, Search)>) -> Option<SearchSettings> {
    proof.settings::<Search>().ok()
}

fn main() {}
