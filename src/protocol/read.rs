//! Deserializes a wire struct. The derive `WireObject` matches the keys, and calls these functions.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

use super::Object;

/// A struct that `wire_object!` declared.
pub(crate) trait WireObject: Sized {
    /// What an error calls it.
    const EXPECTING: &str;

    fn read<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error>;
}

/// A string that is borrowed from the input where it can be.
#[derive(serde::Deserialize)]
#[serde(transparent)]
pub(super) struct BorrowedStr<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub(super) fn object<'de, T: WireObject, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_map(ObjectVisitor(PhantomData))
}

/// Reads the value of a known field into `slot`, unless the field has been given before.
pub(super) fn field<'de, A: MapAccess<'de>, S: DeserializeSeed<'de>>(
    map: &mut A,
    key: &'static str,
    slot: &mut Option<S::Value>,
    seed: S,
) -> Result<(), A::Error> {
    if slot.is_some() {
        return Err(A::Error::duplicate_field(key));
    }
    *slot = Some(map.next_value_seed(seed)?);
    Ok(())
}

pub(super) fn unknown_field<'de, A: MapAccess<'de>>(
    map: &mut A,
    key: &str,
    extra: &mut Object,
) -> Result<(), A::Error> {
    extra.insert(key.to_owned(), map.next_value()?);
    Ok(())
}

/// Reads a list that usually has one large item. A `Vec` would begin with room for four.
pub(super) fn short_vec<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_seq(ShortVecVisitor(PhantomData))
}

struct ShortVecVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ShortVecVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::with_capacity(1);
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(items)
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: WireObject> Visitor<'de> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTING)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::read(map)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::protocol::TaskState;

    #[test]
    fn a_struct_is_read_by_its_attributes_and_keeps_unknown_fields() {
        let text = r#"{"task\u0049d":"a","status":"working","ttl":"5","createdAt":null,"new":[1]}"#;
        let task: TaskState = serde_json::from_str(text).unwrap();
        assert_eq!(json!(task), json!({"taskId": "a", "status": "working", "ttlMs": 5, "new": [1]}));
        assert_eq!(serde_json::from_value::<TaskState>(text.parse::<Value>().unwrap()).unwrap(), task);
    }

    #[test]
    fn errors_are_those_of_a_derived_struct() {
        for (text, expected) in [
            (r#"{"status":"working"}"#, "missing field `taskId`"),
            (r#"{"ttl":null,"ttlMs":1}"#, "duplicate field `ttlMs`"),
            (r#"["a","working"]"#, "invalid type: sequence, expected struct TaskState"),
        ] {
            let error = serde_json::from_str::<TaskState>(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
