//! Gives each JSON number one spelling, on which digests rely.

use serde_json::{Number, Value};

/// Rewrites every number in `value`. Fails at one that is too large for an `f64`.
pub fn normalize_numbers(value: &mut Value) -> Result<(), serde_json::Error> {
    match value {
        Value::Number(number) => {
            *number = normalized(number).ok_or_else(|| serde::de::Error::custom("number out of range"))?;
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(normalize_numbers),
        Value::Object(fields) => fields.values_mut().try_for_each(normalize_numbers),
        _ => Ok(()),
    }
}

/// `1.0` and `1` are one number, and which is written depends on the peer's language.
///
/// The number is always rebuilt from a `u64`, an `i64` or an `f64`. With serde_json's
/// `arbitrary_precision`, which any crate in the build can turn on, it would otherwise keep the peer's
/// spelling. Only with that feature can a number be too large for an `f64`, which gives `None`.
fn normalized(number: &Number) -> Option<Number> {
    const LARGEST_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    if let Some(integer) = number.as_u64().map(Number::from).or_else(|| number.as_i64().map(Number::from)) {
        return Some(integer);
    }
    let float = number.as_f64()?;
    if float.fract() == 0.0 && float.abs() <= LARGEST_EXACT {
        Some((float as i64).into())
    } else {
        Number::from_f64(float)
    }
}
