//! Writes generated types as JSON.

use std::collections::BTreeMap;

use serde::ser::{Error as _, SerializeMap};
use serde::{Serialize, Serializer};

use crate::text::Escaped;

/// The value of a `const`, or one value of an `enum`.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(i64),
    String(&'static str),
}

/// An object that is being written.
pub struct ObjectWriter<S: Serializer>(S::SerializeMap);

pub fn write_object<S: Serializer>(serializer: S) -> Result<ObjectWriter<S>, S::Error> {
    serializer.serialize_map(None).map(ObjectWriter)
}

impl<S: Serializer> ObjectWriter<S> {
    pub fn required<T: Serialize>(&mut self, key: &str, value: &T) -> Result<(), S::Error> {
        self.0.serialize_entry(key, value)
    }

    pub fn optional<T: Serialize>(&mut self, key: &str, value: &Option<T>) -> Result<(), S::Error> {
        value.as_ref().map_or(Ok(()), |value| self.required(key, value))
    }

    /// Writes the additional properties. It is an error if one has the name of a `listed` property.
    pub fn extra<T: Serialize>(
        &mut self,
        listed: &[&str],
        extra: &BTreeMap<String, T>,
    ) -> Result<(), S::Error> {
        if let Some(key) = listed.iter().find(|key| extra.contains_key(**key)) {
            let key = Escaped::new(key);
            return Err(S::Error::custom(format_args!(
                "`{key}` is a listed property; remove it from `extra`"
            )));
        }
        extra.iter().try_for_each(|(key, value)| self.required(key, value))
    }

    pub fn end(self) -> Result<S::Ok, S::Error> {
        self.0.end()
    }
}
