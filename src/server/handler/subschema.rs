//! Finds the schemas inside a JSON Schema.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// Keywords whose value maps names to schemas.
const MAPS: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Keywords whose value is a schema, or an array of schemas.
const APPLICATORS: [&str; 16] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// The schemas directly inside `schema`. Data, such as a `default`, is not among them.
pub(super) fn children_mut(schema: &mut Value) -> Vec<&mut Value> {
    let mut children = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        if MAPS.contains(&keyword.as_str()) {
            children.extend(value.as_object_mut().into_iter().flat_map(|map| map.values_mut()));
        } else if APPLICATORS.contains(&keyword.as_str()) {
            match value {
                Value::Array(schemas) => children.extend(schemas),
                schema => children.push(schema),
            }
        }
    }
    children
}

/// The target of a `$ref`, if that is a JSON Pointer into `root`.
pub(super) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// The items of the array under `keyword`, or none if there is no such array.
pub(super) fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// The values that `const` or `enum` allows, if the schema has either.
pub(super) fn constants(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema["enum"].as_array()?))
}

/// Whether `type` is `name` or lists it. `None` if the schema has no `type`.
pub(super) fn has_type(schema: &Value, name: &str) -> Option<bool> {
    Some(*schema.get("type")? == name || list(schema, "type").iter().any(|listed| listed == name))
}
