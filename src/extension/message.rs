//! Writes and reads an extension's messages.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::json::retry_with_integers;

/// The members that the protocol itself puts into parameters and results.
const PROTOCOL_MEMBERS: [&str; 2] = ["_meta", "resultType"];

/// Serializes an extension's parameters or result, which must be a JSON object. A unit becomes `{}`.
pub(crate) fn params(message: &impl Serialize) -> Result<String, String> {
    match serde_json::to_value(message).map_err(|error| error.to_string())? {
        Value::Null => Ok("{}".to_owned()),
        Value::Object(object) => match PROTOCOL_MEMBERS.iter().find(|key| object.contains_key(**key)) {
            Some(key) => {
                Err(format!("an extension's message cannot have a field `{key}`, which the library sets"))
            }
            None => Ok(Value::Object(object).to_string()),
        },
        _ => Err("an extension's message must serialize as a JSON object".to_owned()),
    }
}

/// The reverse of [`params`]. It removes the protocol's own members first, so that a type that denies
/// unknown fields can be read.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    retry_with_integers(json, parse_as_written)
}

fn parse_as_written<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mut object: crate::protocol::Object = serde_json::from_str(json)?;
    object.retain(|key, _| !PROTOCOL_MEMBERS.contains(&key.as_str()));
    let is_empty = object.is_empty();
    serde_json::from_value(object.into())
        .or_else(|error| if is_empty { serde_json::from_str("null").map_err(|_| error) } else { Err(error) })
}
