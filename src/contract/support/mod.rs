//! What the code that `contract!` generates calls at run time. None of it is part of the API.
//!
//! The generated types do not derive serde's traits. Derives take several times as long to compile,
//! refuse `1.0` as an integer, and let a crafted result make an untagged enum backtrack for exponential time.

#![allow(missing_docs, reason = "only generated code uses these items")]

mod read;
mod tool;
mod write;

pub use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use serde_json::{Error, Value};

pub use crate::__with_server as with_server;
pub use crate::__without_validation as without_validation;
pub use crate::protocol::CallToolResult;
pub use read::{Json, Mismatch, Read};
pub use tool::GeneratedTool;
pub use write::{Literal, write_object};

use serde::de::Error as _;

use crate::json::retry_with_integers;
use crate::policy::Allowlist;
use crate::protocol::Content;
use crate::{Lock, Policy};

/// Keeps its tokens only if the feature `validation` is off, which `contract!` itself cannot see.
#[cfg(not(feature = "validation"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __without_validation {
    ($($tokens:tt)*) => { $($tokens)* };
}

#[cfg(feature = "validation")]
#[doc(hidden)]
#[macro_export]
macro_rules! __without_validation {
    ($($tokens:tt)*) => {};
}

/// Keeps its tokens only if the feature `server` is on.
#[cfg(feature = "server")]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_server {
    ($($tokens:tt)*) => { $($tokens)* };
}

#[cfg(not(feature = "server"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_server {
    ($($tokens:tt)*) => {};
}

/// The policy of an embedded lock file. The macro has already checked the text. If it cannot be
/// parsed all the same, the policy allows nothing.
pub fn policy(lock: &str) -> Policy {
    Lock::parse_at_most(lock, usize::MAX).map(|lock| lock.policy()).unwrap_or_else(|error| {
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
fn output<T: Read>(result: &CallToolResult) -> Result<T, Error> {
    // A whole number that an `f64` cannot hold exactly is read from its digits at the second try.
    let read = |json: &str| {
        retry_with_integers(json, |json| {
            read::from_value(&serde_json::from_str(json).map_err(Unread::NotJson)?).map_err(Unread::Mismatch)
        })
    };
    let mut first_error = None;
    if let Some(structured) = &result.structured_content {
        match read(structured.as_str()) {
            Ok(output) => return Ok(output),
            Err(Unread::NotJson(error)) => return Err(error),
            // Where the schema has no `null`, a server that sends one means that there is none.
            Err(Unread::Mismatch(_)) if structured.is_null() => {}
            Err(Unread::Mismatch(mismatch)) => return Err(Error::custom(mismatch)),
        }
    }
    for text in result.content.iter().filter_map(Content::as_text) {
        match read(text) {
            Ok(output) => return Ok(output),
            Err(Unread::NotJson(_)) => {}
            Err(Unread::Mismatch(mismatch)) => _ = first_error.get_or_insert(Error::custom(mismatch)),
        }
    }
    // Before 2026-07-28 a `structuredContent` of `null` counts as absent, so an empty result may mean
    // `null`. A result that has content, such as text that is not JSON, never does.
    if result.content.is_empty()
        && let Ok(output) = read("null")
    {
        return Ok(output);
    }
    Err(first_error
        .unwrap_or_else(|| Error::custom("the result has neither `structuredContent` nor JSON text")))
}

/// Why a text is not a tool's output.
enum Unread {
    NotJson(Error),
    Mismatch(Mismatch),
}

/// The body of each `Deserialize` impl.
pub fn deserialize<'de, T: Read, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    read::from_value(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
}
