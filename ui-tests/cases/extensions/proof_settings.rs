//! A `Proof` gives settings only for an extension that it proves.

use mcp_typestate::Proof;
use mcp_typestate::caps::Tools;
use search_extension::{Search, SearchSettings};

fn settings(proof: &Proof<Tools>) -> Option<SearchSettings> {
    proof.settings::<Search>().ok()
}

fn main() {}
