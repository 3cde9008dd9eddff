//! An extension's requests go to the server, so their marker must be the server's.

use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
use mcp_typestate::extension_method;
use search_extension::SearchStatus;

#[derive(serde::Serialize, serde::Deserialize)]
struct Wipe;

impl ExtensionRequest for Wipe {
    const METHOD: ExtensionMethod = extension_method!("com.example/search/wipe");
    type Capability = SearchStatus;
    type Result = ();
}

fn main() {}
