//! Tests of what cannot be seen by using generated code: refusals, limits and documentation.

mod items;
mod lock;
mod mapping;
mod options;
mod text;

use quote::format_ident;
use serde_json::Value;

use super::approved::{Approved, Entry};
use super::lock::Lock;
use super::mapping::Integers;
use super::options::Options;
use super::{module, tool};

/// The code for a lock file's text, or the message of the error.
fn module_code(lock: &str, options: &str) -> Result<String, String> {
    let lock = Lock::parse(lock, usize::MAX).unwrap();
    let options: Options = syn::parse_str(options).map_err(|error| error.to_string())?;
    let approved = Approved::new(&lock, &options).map_err(|error| error.to_string())?;
    Ok(module::expand(&lock, &approved, &options, "lock").to_string())
}

fn tool_code(definition: &Value) -> String {
    let entry = Entry::tool("t", definition, format_ident!("T"), format_ident!("t"), Integers::Wide);
    let lock = Lock::parse(&lock::sample().to_string(), usize::MAX).unwrap();
    tool::expand(&lock, &[entry], false).to_string()
}
