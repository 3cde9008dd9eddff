//! What the code that `contract!` generates calls at run time. None of it is part of the API.
//!
//! The generated types do not derive serde's traits. Derives take several times as long to compile,
//! refuse `1.0` as an integer, and let a result keep an untagged enum backtracking without end.

#![allow(missing_docs, reason = "only generated code uses these items")]

mod read;
mod write;

pub use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use serde_json::{Error, Value};

pub use read::{Json, Mismatch, Read};
pub use write::{Literal, write_object};

use serde::de::Error as _;

use crate::policy::Allowlist;
use crate::protocol::{CallToolResult, Content};
use crate::{Lock, Policy};

/// The policy of an embedded lock file. The macro has checked the text; should it still be
/// unreadable, nothing is allowed.
pub fn policy(lock: &str) -> Policy {
    Lock::parse(lock).map(|lock| lock.policy()).unwrap_or_else(|error| {
        tracing::error!(%error, "a contract allows nothing");
        Policy::allow_all()
            .capabilities(Allowlist::none())
            .client_capabilities(Allowlist::none())
            .tools(Allowlist::none())
            .prompts(Allowlist::none())
            .resources(Allowlist::none())
    })
}

/// Reads the structured content, or else the first text block that is JSON of the right type.
pub fn output<T: Read>(result: &CallToolResult) -> Result<T, Error> {
    let read = |value: Value| read::whole(&value).map_err(Error::custom);
    if let Some(structured) = &result.structured_content {
        return read(structured.parse()?);
    }
    let mut first_error = None;
    for value in result.content.iter().filter_map(Content::as_text).flat_map(serde_json::from_str) {
        match read(value) {
            Ok(output) => return Ok(output),
            Err(error) => first_error.get_or_insert(error),
        };
    }
    // A `structuredContent` of `null` arrives as none. Text that is not JSON is never taken for it.
    if result.content.is_empty()
        && let Ok(output) = read(Value::Null)
    {
        return Ok(output);
    }
    Err(first_error
        .unwrap_or_else(|| Error::custom("the result has neither `structuredContent` nor JSON text")))
}

/// The body of each `Deserialize` impl.
pub fn deserialize<'de, T: Read, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    read::whole(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
}
