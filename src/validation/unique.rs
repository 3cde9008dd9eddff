//! `uniqueItems`, in linear time.
//!
//! The validator's own version hashes arrays that differ only in their nesting alike, so a peer could
//! make it compare every pair of items.

use std::collections::HashSet;
use std::fmt::Write as _;

use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

/// The keyword, with its value.
pub(super) struct UniqueItems(pub bool);

impl<'i> Keyword<'i> for UniqueItems {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) { Ok(()) } else { Err(ValidationError::custom("two items are equal")) }
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        let (true, Value::Array(items)) = (self.0, instance) else { return true };
        let mut seen = HashSet::new();
        items.iter().all(|item| {
            let mut key = String::new();
            write_key(item, &mut key);
            seen.insert(key)
        })
    }
}

/// Two values have the same key exactly if JSON Schema calls them equal.
fn write_key(value: &Value, key: &mut String) {
    _ = match value {
        Value::Number(number) => match (number.as_i128(), number.as_f64()) {
            (Some(integer), _) => write!(key, "{integer},"),
            (_, Some(float)) if float.fract() == 0.0 && float.abs() < 1e38 => {
                write!(key, "{},", float as i128)
            }
            (_, Some(float)) => write!(key, "{float:e},"),
            _ => write!(key, "{number},"),
        },
        Value::Array(items) => {
            key.push('[');
            items.iter().for_each(|item| write_key(item, key));
            key.write_char(']')
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(name, _)| *name);
            key.push('{');
            for (name, member) in members {
                _ = write!(key, "{name:?}");
                write_key(member, key);
            }
            key.write_char('}')
        }
        _ => write!(key, "{value},"),
    };
}
