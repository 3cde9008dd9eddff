//! Removes each `format` that JSON Schema does not define, since validators warn of it or fail.

use serde_json::Value;

use super::describe;
use crate::server::handler::subschema::children_mut;

/// The formats of JSON Schema 2020-12.
const STANDARD: &str = "date date-time duration email hostname idn-email idn-hostname ipv4 ipv6 iri iri-reference \
                        json-pointer regex relative-json-pointer time uri uri-reference uri-template uuid";

/// A number's format becomes its bounds. Any other goes into the description, where a model still reads it.
pub(super) fn replace_nonstandard(schema: &mut Value) {
    children_mut(schema).into_iter().for_each(replace_nonstandard);
    let is_standard = |format: &str| STANDARD.split(' ').any(|standard| standard == format);
    let Some(format) = schema["format"].as_str().filter(|format| !is_standard(format)).map(str::to_owned)
    else {
        return;
    };
    schema.as_object_mut().and_then(|keywords| keywords.remove("format"));
    match bounds(&format) {
        Some((minimum, maximum)) => {
            tighten(schema, "minimum", minimum, f64::ge);
            tighten(schema, "maximum", maximum, f64::le);
        }
        None => describe(schema, &format!("Format: {format}")),
    }
}

/// The bounds of one of schemars' formats for numbers. Those beyond 2^53 are left out: JavaScript would
/// round them to a number that no longer fits the type.
fn bounds(format: &str) -> Option<(Option<i64>, Option<i64>)> {
    let both = |minimum: i64, maximum: i64| (Some(minimum), Some(maximum));
    Some(match format {
        "int8" => both(i8::MIN.into(), i8::MAX.into()),
        "int16" => both(i16::MIN.into(), i16::MAX.into()),
        "int32" => both(i32::MIN.into(), i32::MAX.into()),
        "uint8" => both(0, u8::MAX.into()),
        "uint16" => both(0, u16::MAX.into()),
        "uint32" => both(0, u32::MAX.into()),
        "uint" | "uint64" | "uint128" => (Some(0), None),
        "int" | "int64" | "int128" | "float" | "double" => (None, None),
        _ => return None,
    })
}

/// Sets `keyword` to `bound`, unless the schema states a bound that is at least as tight.
fn tighten(schema: &mut Value, keyword: &str, bound: Option<i64>, is_as_tight: fn(&f64, &f64) -> bool) {
    if let Some(bound) = bound
        && !schema[keyword].as_f64().is_some_and(|stated| is_as_tight(&stated, &(bound as f64)))
    {
        schema[keyword] = bound.into();
    }
}
