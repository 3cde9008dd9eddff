//! A request of your own cannot ride on a core capability, which promises only the core methods.

use mcp_typestate::caps::Tools;
use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
use mcp_typestate::extension_method;

#[derive(serde::Serialize, serde::Deserialize)]
struct Wipe;

impl ExtensionRequest for Wipe {
    const METHOD: ExtensionMethod = extension_method!("com.example/search/wipe");
    type Capability = Tools;
    type Result = ();
}

fn main() {}
