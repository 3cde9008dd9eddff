//! What `contract!` generates from the lock files in this folder.

#![cfg(feature = "contract")]
#![deny(warnings)]

mod names;
mod project;
mod prompts_and_templates;
mod proofs;
mod results;
mod shapes;
mod shared_types;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

mcp_typestate::contract!(pub mod notes = "tests/contract/notes.mcp.lock");
mcp_typestate::contract!(mod library = "tests/contract/library.mcp.lock");
mcp_typestate::contract!(mod shaped = "tests/contract/shapes.mcp.lock");
mcp_typestate::contract! {
    /// Names that Rust cannot take as they are.
    pub(crate) mod odd = "tests/contract/names.mcp.lock";
}

/// `typed` is written as `json`, and read back from it.
#[track_caller]
fn assert_wire<T: Serialize + DeserializeOwned + PartialEq + Debug>(typed: T, json: Value) {
    assert_eq!(serde_json::to_value(&typed).unwrap(), json);
    assert_eq!(serde_json::from_value::<T>(json).unwrap(), typed);
}

#[track_caller]
fn refusal<T: DeserializeOwned + Debug>(json: Value) -> String {
    serde_json::from_value::<T>(json).unwrap_err().to_string()
}
