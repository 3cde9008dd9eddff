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

/// An object that is being written, or the first error. Generated code then needs no `?`, which is slow to compile.
pub struct ObjectWriter<S: Serializer>(Result<S::SerializeMap, S::Error>);

pub fn write_object<S: Serializer>(serializer: S) -> ObjectWriter<S> {
    ObjectWriter(serializer.serialize_map(None))
}

impl<S: Serializer> ObjectWriter<S> {
    pub fn required<T: Serialize>(&mut self, key: &str, value: &T) {
        if let Ok(map) = &mut self.0
            && let Err(error) = map.serialize_entry(key, value)
        {
            self.0 = Err(error);
        }
    }

    pub fn optional<T: Serialize>(&mut self, key: &str, value: &Option<T>) {
        if let Some(value) = value {
            self.required(key, value);
        }
    }

    /// Writes the additional properties. It is an error if one has the name of a `listed` property.
    pub fn extra<T: Serialize>(&mut self, listed: &[&str], extra: &BTreeMap<String, T>) {
        if let Some(key) = listed.iter().find(|key| self.0.is_ok() && extra.contains_key(**key)) {
            let key = Escaped::new(key);
            self.0 =
                Err(S::Error::custom(format_args!("`{key}` is a listed property; remove it from `extra`")));
        }
        extra.iter().for_each(|(key, value)| self.required(key, value));
    }

    pub fn end(self) -> Result<S::Ok, S::Error> {
        self.0?.end()
    }
}
