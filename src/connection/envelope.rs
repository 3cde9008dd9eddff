//! The JSON-RPC envelope: read by borrowing, written by copying.

use serde::Serialize;

use super::{Cursor, unless_null};
use crate::protocol::RpcError;

/// An id is echoed in the reply, so a long one would let a small allowance of replies grow large.
pub(super) const MAX_ID_BYTES: usize = 1024;

/// The members of a message, each still as text.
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
    /// `last_colon` is that of the last member, if it is known. A `result` there is not read twice:
    /// its caller finds any fault in it.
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
    /// `None` unless `json` is an integer or a string of a sane length.
    pub(super) fn parse(json: &str) -> Option<Id> {
        if json.len() > MAX_ID_BYTES {
            return None;
        }
        let digits = json.strip_suffix(".0").unwrap_or(json);
        digits.parse().map(Id::Integer).ok().or_else(|| serde_json::from_str(json).map(Id::Text).ok())
    }

    /// The call of ours that this answers. Some peers turn a number into a string.
    pub(super) fn of_our_call(&self) -> Option<u64> {
        match self {
            Id::Integer(number) => (*number).try_into().ok(),
            Id::Text(text) => text.parse().ok(),
        }
    }
}

/// Writes one JSON object from values and from text that is JSON already.
pub(crate) struct Members<'a> {
    bytes: &'a mut Vec<u8>,
    is_empty: bool,
}

impl<'a> Members<'a> {
    pub(crate) fn write(bytes: &'a mut Vec<u8>, fill: impl FnOnce(&mut Members<'_>)) {
        bytes.push(b'{');
        let mut members = Members { bytes, is_empty: true };
        fill(&mut members);
        members.bytes.push(b'}');
    }

    pub(crate) fn text(capacity: usize, fill: impl FnOnce(&mut Members<'_>)) -> String {
        let mut bytes = Vec::with_capacity(capacity);
        Members::write(&mut bytes, fill);
        String::from_utf8(bytes).unwrap_or_default()
    }

    /// `key` must need no escapes. `value` is one of the library's own types, which cannot fail.
    pub(crate) fn value(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.key(key);
        let _ = serde_json::to_writer(&mut *self.bytes, value);
        self
    }

    pub(crate) fn raw(&mut self, key: &str, json: &str) -> &mut Self {
        self.key(key);
        self.bytes.extend_from_slice(json.as_bytes());
        self
    }

    pub(crate) fn array(&mut self, key: &str, items: &[&str]) -> &mut Self {
        self.key(key);
        self.bytes.push(b'[');
        let mut elements = Members { bytes: self.bytes, is_empty: true };
        for item in items {
            elements.separate();
            elements.bytes.extend_from_slice(item.as_bytes());
        }
        self.bytes.push(b']');
        self
    }

    pub(crate) fn object(&mut self, key: &str, fill: impl FnOnce(&mut Members<'_>)) -> &mut Self {
        self.key(key);
        Members::write(self.bytes, fill);
        self
    }

    /// Adds the members of another object.
    pub(crate) fn merge(&mut self, object: &str) -> &mut Self {
        let inner =
            object.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default().trim_ascii();
        if !inner.is_empty() {
            self.separate();
            self.bytes.extend_from_slice(inner.as_bytes());
        }
        self
    }

    fn key(&mut self, key: &str) {
        self.separate();
        self.bytes.push(b'"');
        self.bytes.extend_from_slice(key.as_bytes());
        self.bytes.extend_from_slice(b"\":");
    }

    fn separate(&mut self) {
        if !std::mem::take(&mut self.is_empty) {
            self.bytes.push(b',');
        }
    }
}

const VERSION: &str = "\"2.0\"";

pub(super) fn write_request(
    bytes: &mut Vec<u8>,
    id: u64,
    method: &str,
    params: impl FnOnce(&mut Members<'_>),
) {
    Members::write(bytes, |message| {
        message.raw("jsonrpc", VERSION).value("id", &id).value("method", method).object("params", params);
    });
}

pub(crate) fn write_notification(bytes: &mut Vec<u8>, method: &str, params: impl FnOnce(&mut Members<'_>)) {
    Members::write(bytes, |message| {
        message.raw("jsonrpc", VERSION).value("method", method).object("params", params);
    });
}

/// `id` is absent, `null` or an [`Id`].
pub(crate) fn write_reply(bytes: &mut Vec<u8>, id: Option<Option<&Id>>, outcome: Result<&str, &RpcError>) {
    Members::write(bytes, |message| {
        message.raw("jsonrpc", VERSION);
        if let Some(id) = id {
            message.value("id", &id);
        }
        match outcome {
            Ok(result) => message.raw("result", result),
            Err(error) => message.value("error", error),
        };
    });
}

/// What kind of message one of our own is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outline {
    /// A result, or the replies to a batch.
    Result,
    Error {
        code: i64,
    },
    /// A request or a notification.
    Call,
}

impl Outline {
    /// Reads only the start of `message`, since the functions above fix the order of its members.
    pub(crate) fn of(message: &[u8]) -> Self {
        let Some(mut rest) = message.strip_prefix(b"{\"jsonrpc\":\"2.0\"") else { return Outline::Result };
        if let Some(id) = rest.strip_prefix(b",\"id\":") {
            let mut values = serde_json::Deserializer::from_slice(id).into_iter::<serde::de::IgnoredAny>();
            values.next();
            rest = id.get(values.byte_offset()..).unwrap_or_default();
        }
        match rest.strip_prefix(b",\"error\":{\"code\":") {
            Some(error) => {
                let code = serde_json::Deserializer::from_slice(error).into_iter().find_map(Result::ok);
                Outline::Error { code: code.unwrap_or(RpcError::INTERNAL_ERROR) }
            }
            None if rest.starts_with(b",\"result\":") => Outline::Result,
            None => Outline::Call,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(write: impl FnOnce(&mut Vec<u8>)) -> Outline {
        let mut message = Vec::new();
        write(&mut message);
        Outline::of(&message)
    }

    #[test]
    fn an_outline_tells_what_was_written_whatever_the_id() {
        let (number, text) = (Id::Integer(i128::MIN), Id::Text(r#"","error":{"code":1,"#.into()));
        let error = RpcError::method_not_found("x");
        for id in [None, Some(None), Some(Some(&number)), Some(Some(&text))] {
            assert_eq!(outline(|bytes| write_reply(bytes, id, Ok("{}"))), Outline::Result);
            assert_eq!(outline(|bytes| write_reply(bytes, id, Err(&error))), Outline::Error { code: -32601 });
        }
        assert_eq!(outline(|bytes| write_request(bytes, 1, "ping", |_| {})), Outline::Call);
        assert_eq!(outline(|bytes| write_notification(bytes, "result", |_| {})), Outline::Call);
    }
}
