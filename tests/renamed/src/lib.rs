//! Each macro, in a crate that has the library under another name.

#![cfg(test)]

use my_mcp::{Capability, CapabilitySet, contract};

contract!(mod notes = "../contract/notes.mcp.lock");
contract!(mod library = "../contract/library.mcp.lock", service);

#[derive(Capability)]
#[capability(experimental = "previews")]
struct Previews;

#[derive(CapabilitySet)]
struct Needs(Previews, notes::Search, library::prompts::Review);

#[test]
fn the_macros_find_the_library() {
    let names: Vec<_> = Needs::members().iter().map(|member| member.name()).collect();
    assert_eq!(names, ["experimental", "experimental.previews", "prompts", "review", "search", "tools"]);
}
