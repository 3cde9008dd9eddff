//! The little that we know of `format`. It counts as a constraint, since many servers enforce it.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::value::integer;

/// A string that has the format.
pub(super) fn sample(format: &str) -> Option<&'static str> {
    Some(match format {
        "date-time" => "2025-01-01T00:00:00Z",
        "date" => "2025-01-01",
        "time" => "00:00:00Z",
        "duration" => "P1D",
        "email" => "a@example.com",
        "hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "uri" | "uri-reference" | "url" => "https://example.com/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => return None,
    })
}

/// The values of a format such as `int32` or `uint8`, as OpenAPI and schemars write them.
pub(super) fn integer_range(format: &str) -> Option<RangeInclusive<i128>> {
    let bits = match format.strip_prefix('u').unwrap_or(format) {
        "int8" => 8,
        "int16" => 16,
        "int32" => 32,
        "int64" | "int" => 64,
        _ => return None,
    };
    Some(if format.starts_with('u') {
        0..=(1 << bits) - 1
    } else {
        -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
    })
}

pub(super) fn surely_accepts(format: &str, value: &Value) -> bool {
    match (value, integer_range(format)) {
        (Value::String(text), _) => sample(format) == Some(text),
        (_, Some(range)) => integer(value).is_some_and(|integer| range.contains(&integer)),
        _ if format == "float" => value.as_f64().is_some_and(|number| number.abs() < 1e38),
        _ => format == "double" || sample(format).is_some(),
    }
}

/// Whether every value of the format `narrow` has the format `wide`.
pub(super) fn is_within(narrow: &str, wide: &str) -> bool {
    match integer_range(narrow).zip(integer_range(wide)) {
        Some((narrow, wide)) => wide.contains(narrow.start()) && wide.contains(narrow.end()),
        None => narrow == wide,
    }
}
