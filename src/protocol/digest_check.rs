//! The wire format of the digest check, which holds a call to a definition between our own ends.
//!
//! It exists in the stateless era only. A server announces it with [`IF_MATCH`] in the `_meta` of its lists
//! of tools and prompts, since a new capability would be drift for every lock. A client then sends, under
//! the same key, the digests that it accepts. The server answers with a [`Mismatch`] and runs nothing, or
//! with a result that has [`CHECKED`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{RawJson, RpcError};

pub(crate) const IF_MATCH: &str = "mcp-typestate/ifMatch";
pub(crate) const CHECKED: &str = "mcp-typestate/checked";

/// As HTTP's Precondition Failed. It is outside the range that JSON-RPC and MCP reserve.
const MISMATCH: i64 = 412;

/// How nearly all of our stateless results begin.
const USUAL_START: &str = r#"{"resultType":"complete","_meta":{"#;

/// The server has none of the definitions that the call accepts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mismatch {
    /// The one that it has. `None` if it lists no such item to this client.
    pub definition: Option<RawJson>,
    /// The digest that the server computed of it.
    pub digest: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ErrorData {
    #[serde(rename = "mcp-typestate/mismatch")]
    mismatch: Mismatch,
}

impl Mismatch {
    pub(crate) fn from_error(error: &RpcError) -> Option<Self> {
        let data = error.data.as_ref().filter(|_| error.code == MISMATCH)?;
        data.parse().ok().map(|ErrorData { mismatch }| mismatch)
    }

    pub(crate) fn into_error(self) -> RpcError {
        let mut error =
            RpcError::new(MISMATCH, "the call was made for another definition, and nothing has run");
        error.data = Some(RawJson::of(&ErrorData { mismatch: self }));
        error
    }
}

/// Sets `key` to `true` in the `_meta` of a result, which is JSON text.
pub(crate) fn add_flag(result: &mut String, key: &str) {
    if result.strip_prefix(USUAL_START).is_some_and(|rest| rest.starts_with('"')) {
        result.insert_str(USUAL_START.len(), &["\"", key, "\":true,"].concat());
    } else {
        edit_meta(result, |meta| _ = meta.insert(key.to_owned(), RawValue::TRUE));
    }
}

/// Removes `key` from the `_meta` of a result, so that no application passes it on. Returns whether it was `true`.
pub(crate) fn take_flag(result: &mut String, key: &str) -> bool {
    let after_flag = |text: &str| {
        let rest =
            text.strip_prefix(USUAL_START)?.strip_prefix('"')?.strip_prefix(key)?.strip_prefix("\":true,")?;
        Some(text.len() - rest.len())
    };
    if let Some(end) = after_flag(result) {
        result.drain(USUAL_START.len()..end);
        return true;
    }
    let mut was_true = false;
    if memchr::memmem::find(result.as_bytes(), key.as_bytes()).is_some() {
        edit_meta(result, |meta| was_true = meta.remove(key).is_some_and(|flag| flag.get() == "true"));
    }
    was_true
}

/// Every other value keeps its text. A result that is no object, or whose `_meta` is none, is left as it is.
fn edit_meta(result: &mut String, edit: impl FnOnce(&mut BTreeMap<String, &RawValue>)) {
    type Members<'a> = BTreeMap<String, &'a RawValue>;
    let edited = serde_json::from_str(result).and_then(|members: Members<'_>| {
        let mut meta: Members<'_> =
            serde_json::from_str(members.get("_meta").map_or("{}", |meta| meta.get()))?;
        edit(&mut meta);
        let meta = serde_json::value::to_raw_value(&meta)?;
        let mut members = members;
        members.insert("_meta".to_owned(), &meta);
        serde_json::to_string(&members)
    });
    if let Ok(edited) = edited {
        *result = edited;
    }
}
