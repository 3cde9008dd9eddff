//! JSON that the protocol carries without looking inside.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::retry_with_integers;

/// A JSON object.
pub type Object = serde_json::Map<String, Value>;

/// Any JSON value, kept as text until someone needs it: a schema, `_meta`, a structured result.
///
/// ```
/// use mcp_typestate::protocol::RawJson;
///
/// let raw = RawJson::from(serde_json::json!({"depth": 3}));
/// assert_eq!(raw.as_str(), r#"{"depth":3}"#);
/// assert_eq!(raw.parse::<serde_json::Value>()?["depth"], 3);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawJson(Box<RawValue>);

impl RawJson {
    /// Serializes `value`.
    ///
    /// # Errors
    ///
    /// If it has no JSON form, such as a map whose keys are not strings.
    pub fn new(value: &(impl Serialize + ?Sized)) -> Result<Self, serde_json::Error> {
        serde_json::value::to_raw_value(value).map(RawJson)
    }

    /// Deserializes the value.
    ///
    /// # Errors
    ///
    /// If it is not a `T`.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_str(self.as_str())
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// As [`parse`](Self::parse), where an integer may be written as `1.0`.
    pub(crate) fn parse_lenient<T: DeserializeOwned>(self) -> Result<T, serde_json::Error> {
        retry_with_integers(self.as_str(), |json| serde_json::from_str(json))
    }

    pub(crate) fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    pub(crate) fn is_null(&self) -> bool {
        self.as_str() == "null"
    }

    /// Serializes one of the library's own types, which cannot fail.
    pub(crate) fn of(value: &impl Serialize) -> Self {
        RawJson::new(value).unwrap_or_default()
    }

    pub(crate) fn any_object_schema() -> Self {
        serde_json::json!({"type": "object"}).into()
    }
}

impl From<Value> for RawJson {
    fn from(value: Value) -> Self {
        RawJson::of(&value)
    }
}

impl From<Object> for RawJson {
    fn from(object: Object) -> Self {
        RawJson::of(&object)
    }
}

/// Compares values, so spacing and key order do not matter.
impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
            || matches!((self.parse::<Value>(), other.parse::<Value>()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", crate::text::Escaped::whole(self.as_str()))
    }
}

impl fmt::Display for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
