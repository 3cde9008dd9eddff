//! An `ExtensionMethod` cannot be built around the check for a core method's name.

use mcp_typestate::extension::ExtensionMethod;

const METHOD: ExtensionMethod = ExtensionMethod("tools/call");

fn main() {}
