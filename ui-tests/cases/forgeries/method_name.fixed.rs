//! `extension_method!` makes it.

use mcp_typestate::extension::ExtensionMethod;
use mcp_typestate::extension_method;

const METHOD: ExtensionMethod = extension_method!("com.example/search/wipe");

fn main() {}
