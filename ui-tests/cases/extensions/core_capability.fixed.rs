//! It belongs to an extension's marker.

use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
use mcp_typestate::extension_method;
use search_extension::Search;

#[derive(serde::Serialize, serde::Deserialize)]
struct Wipe;

impl ExtensionRequest for Wipe {
    const METHOD: ExtensionMethod = extension_method!("com.example/search/wipe");
    type Capability = Search;
    type Result = ();
}

fn main() {}
