//! The JSON-RPC envelope of an incoming message, split without copying.

use std::fmt;

use serde::Serialize;

use crate::json::{Cursor, MAX_ID_BYTES, unless_null, whole_number};
use crate::text::Escaped;

/// The value of `jsonrpc`, as JSON text.
pub(super) const VERSION: &str = "\"2.0\"";

/// The members of a message, each still as JSON text.
pub(super) struct Envelope<'a> {
    pub has_version: bool,
    /// It may be `null`, and so may `result`.
    pub id: Option<&'a str>,
    pub method: Option<&'a str>,
    pub params: Option<&'a str>,
    pub result: Option<&'a str>,
    pub error: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    /// `last_colon` is the offset of the last member's colon, if it is known. If that member is the
    /// `result`, it is taken without validation, since the caller parses it and finds any error then.
    pub(super) fn parse(json: &'a str, last_colon: Option<usize>) -> Option<Self> {
        let mut cursor = Cursor::new(json);
        let read = |key: &str, cursor: &mut Cursor<'a>| match last_colon {
            Some(colon) if key == "result" && json.len() - cursor.rest().len() > colon => {
                cursor.last_value_unchecked()
            }
            _ => cursor.value(),
        };
        let [jsonrpc, id, method, params, result, error] =
            cursor.object(["jsonrpc", "id", "method", "params", "result", "error"], read)?;
        let [method, params, error] = [method, params, error].map(unless_null);
        let has_version = jsonrpc == Some(VERSION);
        cursor.rest().is_empty().then_some(Envelope { has_version, id, method, params, result, error })
    }
}

/// The id of one of the peer's requests.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub(crate) enum Id {
    Integer(i128),
    Text(String),
}

impl Id {
    /// `None` unless `json` is a whole number or a string, of a sane length.
    pub(crate) fn parse(json: &str) -> Option<Id> {
        if json.len() > MAX_ID_BYTES {
            return None;
        }
        if json.starts_with('"') {
            serde_json::from_str(json).map(Id::Text).ok()
        } else {
            whole_number(json).map(Id::Integer)
        }
    }

    /// The id as one of our own, which are numbers. Some peers echo a number as a string.
    pub(crate) fn of_our_call(&self) -> Option<u64> {
        match self {
            Id::Integer(number) => (*number).try_into().ok(),
            Id::Text(text) => whole_number(text)?.try_into().ok(),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Id::Integer(number) => number.fmt(f),
            Id::Text(text) => Escaped::new(text).fmt(f),
        }
    }
}
