//! Reads what a peer wrote differently from the schema, where it can mean only one thing.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::RawJson;
use crate::json::{Cursor, damaged_member, whole_number};
use crate::text::Escaped;

/// How deep the protocol's own objects nest within a result or parameters.
const MAX_DEPTH: usize = 5;

/// Reads a wire type. If a strict read fails, it forgives these habits of real peers: `null` for a
/// field that should be absent, PHP's `[]` for an empty object, and a member that is repeated with the
/// same value.
pub(crate) fn from_peer<T: DeserializeOwned>(json: &str) -> Result<T, serde_json::Error> {
    serde_json::from_str(json).or_else(|error| {
        let tidied = tidy(json).ok_or(error)?;
        serde_json::from_str(&tidied).map_err(|error| name_damage(error, &tidied))
    })
}

fn tidy(json: &str) -> Option<String> {
    let valid: &RawValue = serde_json::from_str(json).ok()?;
    tidy_object(valid.get(), MAX_DEPTH).map(Cow::into_owned)
}

/// Members are kept as text, so two different values for one key are still there for serde to refuse.
fn tidy_object(json: &str, depth: usize) -> Option<Cow<'_, str>> {
    if json.strip_prefix('[').is_some_and(|rest| rest.trim_ascii_start() == "]") {
        return Some("{}".into());
    }
    if depth == 0 || !json.starts_with('{') {
        return Some(json.into());
    }
    let (mut members, mut seen) = (Vec::new(), HashSet::new());
    Cursor::new(json).object([], |key, cursor| {
        let value = cursor.value()?;
        let tidied = match key {
            _ if !seen.insert((key.to_owned(), value)) => return Some(value),
            // Here `null` is a value.
            "structuredContent" | "data" => value.into(),
            _ if value == "null" => return Some(value),
            "content" | "contents" | "messages" if value.starts_with('[') => {
                let items: Vec<&RawValue> = serde_json::from_str(value).ok()?;
                let items: Option<Vec<_>> =
                    items.iter().map(|item| tidy_object(item.get(), depth - 1)).collect();
                format!("[{}]", items?.join(",")).into()
            }
            "annotations" | "content" | "execution" | "resource" => tidy_object(value, depth - 1)?,
            _ => value.into(),
        };
        members.push(format!("{}:{tidied}", Value::from(key)));
        Some(value)
    })?;
    Some(format!("{{{}}}", members.join(",")).into())
}

/// serde_json reports a damaged string as a "hex escape" at some column, which helps nobody.
fn name_damage(error: serde_json::Error, json: &str) -> serde_json::Error {
    match damaged_member(json) {
        Some(path) => {
            serde_json::Error::custom(format_args!("`{}` is not valid Unicode", Escaped::new(&path)))
        }
        None => error,
    }
}

/// The integer that `value` is, however it is written: `60000`, `60000.0`, `6e4` or `"60000"`.
pub(crate) fn as_integer(value: &Value) -> Option<i64> {
    let from_float = |float: f64| (float.fract() == 0.0).then_some(float as i128);
    let other = || value.as_str().map_or_else(|| from_float(value.as_f64()?), whole_number)?.try_into().ok();
    value.as_i64().or_else(other)
}

/// Deserializes a field with [`as_integer`].
pub(super) fn integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    as_integer(&Value::deserialize(deserializer)?).ok_or_else(not_an_integer)
}

/// As [`integer`], where `null` means absent.
pub(super) fn optional_integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    (!value.is_null()).then(|| as_integer(&value).ok_or_else(not_an_integer)).transpose()
}

/// As [`optional_integer`], but a fraction is dropped, and a time too long to hold becomes the longest.
pub(crate) fn milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let read = || as_integer(&value).or_else(|| Some(value.as_f64()? as i64)).ok_or_else(not_an_integer);
    (!value.is_null()).then(read).transpose()
}

/// Deserializes an optional field for which `null` is a value.
pub(super) fn keep_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RawJson>, D::Error> {
    RawJson::deserialize(deserializer).map(Some)
}

fn not_an_integer<E: serde::de::Error>() -> E {
    E::custom("invalid value, expected an integer that fits `i64`")
}
