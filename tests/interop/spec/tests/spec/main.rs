//! These tests read the specification's files from the folder that `MCP_SPEC_DIR` names.

mod audit;
mod examples;
mod fixture;
mod matrix;
mod tap;

use std::path::{Path, PathBuf};

use serde_json::Value;

fn spec_path(relative: &str) -> PathBuf {
    Path::new(&std::env::var("MCP_SPEC_DIR").expect("MCP_SPEC_DIR names the folder that holds gates.json"))
        .join(relative)
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())))
        .unwrap()
}
