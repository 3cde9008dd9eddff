//! Under a core method's name, an extension's request would get around that method's gate.

use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
use mcp_typestate::extension_method;
use search_extension::Search;

#[derive(serde::Serialize, serde::Deserialize)]
struct Wipe;

impl ExtensionRequest for Wipe {
    const METHOD: ExtensionMethod = extension_method!("tools/call");
    type Capability = Search;
    type Result = ();
}

fn main() {}
