//! JSON values as JSON Schema sees them: `1.0` is the integer `1`.

use std::cmp::Ordering;
use std::fmt::Write;

use serde_json::Value;

/// A set of JSON types, one bit for each.
pub(super) type Types = u8;

pub(super) const NULL: Types = 1;
pub(super) const BOOLEAN: Types = 2;
pub(super) const INTEGER: Types = 4;
/// A number that is not an integer.
pub(super) const FRACTION: Types = 8;
pub(super) const STRING: Types = 16;
pub(super) const ARRAY: Types = 32;
pub(super) const OBJECT: Types = 64;
pub(super) const NUMBER: Types = INTEGER | FRACTION;
pub(super) const ANY: Types = 127;

/// The types that a value of the keyword `type` names. `None` if it is malformed.
pub(super) fn named_types(names: &Value) -> Option<Types> {
    let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
    let add = |types, name: &Value| {
        Some(
            types
                | match name.as_str()? {
                    "null" => NULL,
                    "boolean" => BOOLEAN,
                    "integer" => INTEGER,
                    "number" => NUMBER,
                    "string" => STRING,
                    "array" => ARRAY,
                    "object" => OBJECT,
                    _ => return None,
                },
        )
    };
    // There are seven names, and none may be repeated.
    names.iter().try_fold(0, add).filter(|_| (1..=7).contains(&names.len()))
}

pub(super) fn type_of(value: &Value) -> Types {
    match value {
        Value::Null => NULL,
        Value::Bool(_) => BOOLEAN,
        Value::Number(number) if number.as_f64().is_some_and(|float| float.fract() != 0.0) => FRACTION,
        Value::Number(_) => INTEGER,
        Value::String(_) => STRING,
        Value::Array(_) => ARRAY,
        Value::Object(_) => OBJECT,
    }
}

/// `None` for a fraction, and for a float far beyond the range of `u64`.
pub(super) fn integer(value: &Value) -> Option<i128> {
    let float = || value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e30);
    let exact = value.as_i64().map(i128::from).or(value.as_u64().map(i128::from));
    exact.or_else(|| float().map(|float| float as i128))
}

/// Compares numbers without rounding large integers.
pub(super) fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match integer(a).zip(integer(b)) {
        Some((a, b)) => Some(a.cmp(&b)),
        None => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// A text that two values share exactly if they are equal.
pub(super) fn fingerprint(value: &Value) -> String {
    let mut text = String::new();
    write_fingerprint(value, &mut text);
    text
}

fn write_fingerprint(value: &Value, text: &mut String) {
    // Writing to a `String` cannot fail.
    let _ = match (value, integer(value)) {
        (_, Some(integer)) => write!(text, "{integer},"),
        (Value::Number(number), _) => write!(text, "{:?},", number.as_f64()),
        (Value::Array(items), _) => {
            text.push('[');
            items.iter().for_each(|item| write_fingerprint(item, text));
            text.write_char(']')
        }
        (Value::Object(fields), _) => {
            let sorted: std::collections::BTreeMap<_, _> = fields.iter().collect();
            text.push('{');
            for (key, value) in sorted {
                let _ = write!(text, "{key:?}");
                write_fingerprint(value, text);
            }
            text.write_char('}')
        }
        _ => write!(text, "{value},"),
    };
}

/// The strings in a list.
pub(super) fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
