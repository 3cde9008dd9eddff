//! The keywords of JSON Schema 2020-12 and draft-07.

use serde_json::Value;

use super::value::{ANY, ARRAY, NUMBER, OBJECT, STRING, Types, integer, named_types};

/// What a keyword is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    /// A model or a person reads it.
    Wording,
    /// It names a schema or its dialect, or holds schemas for `$ref` to find.
    Structure,
    /// It decides which values are valid.
    Constraint(Constraint),
    /// It may change what a valid call does: `default`, `x-mcp-header`, and all that we do not know.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Constraint {
    pub form: Form,
    /// Values of other types always pass.
    pub applies_to: Types,
    /// The rule under which a change of it is reported.
    pub rule: &'static str,
}

/// What a keyword's value must be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Anything,
    Flag,
    Count,
    Number,
    Text,
    TypeNames,
    Values,
    Names,
    Schema,
    SchemaList,
    SchemaMap,
    /// A schema, or in draft-07 a list of them.
    Items,
    /// For each property, a schema or a list of names.
    Dependencies,
}

pub(super) const ONLY_IN_DRAFT_7: [&str; 2] = ["additionalItems", "dependencies"];
pub(super) const ONLY_IN_2020: [&str; 8] = [
    "$anchor",
    "dependentRequired",
    "dependentSchemas",
    "maxContains",
    "minContains",
    "prefixItems",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Validators commonly check these in draft-07, and do not in 2020-12.
pub(super) const FORMATS: [&str; 3] = ["format", "contentEncoding", "contentMediaType"];
pub(super) const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

impl Keyword {
    pub(super) fn named(name: &str) -> Keyword {
        let (form, applies_to, rule) = match name {
            "title" | "description" | "examples" | "$comment" | "deprecated" => return Keyword::Wording,
            "$schema" | "$id" | "$anchor" | "$defs" | "definitions" => return Keyword::Structure,
            "type" => (Form::TypeNames, ANY, "type-changed"),
            "enum" => (Form::Values, ANY, "enum-changed"),
            "const" => (Form::Anything, ANY, "enum-changed"),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                (Form::Number, NUMBER, "limit-changed")
            }
            "minLength" | "maxLength" => (Form::Count, STRING, "limit-changed"),
            "minItems" | "maxItems" | "minContains" | "maxContains" => (Form::Count, ARRAY, "limit-changed"),
            "minProperties" | "maxProperties" => (Form::Count, OBJECT, "limit-changed"),
            "uniqueItems" => (Form::Flag, ARRAY, "limit-changed"),
            "pattern" => (Form::Text, STRING, "pattern-changed"),
            "format" => (Form::Text, STRING | NUMBER, "format-changed"),
            "contentEncoding" | "contentMediaType" => (Form::Text, STRING, "format-changed"),
            "items" => (Form::Items, ARRAY, "items-changed"),
            "prefixItems" => (Form::SchemaList, ARRAY, "items-changed"),
            "additionalItems" | "unevaluatedItems" | "contains" => (Form::Schema, ARRAY, "items-changed"),
            "required" => (Form::Names, OBJECT, "required-changed"),
            "properties" | "patternProperties" => (Form::SchemaMap, OBJECT, "properties-changed"),
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                (Form::Schema, OBJECT, "properties-changed")
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                (Form::Dependencies, OBJECT, "condition-changed")
            }
            "not" | "if" | "then" | "else" => (Form::Schema, ANY, "condition-changed"),
            "allOf" | "anyOf" | "oneOf" => (Form::SchemaList, ANY, "composition-changed"),
            "$ref" | "$dynamicRef" | "$recursiveRef" => (Form::Text, ANY, "composition-changed"),
            _ => return Keyword::Other,
        };
        Keyword::Constraint(Constraint { form, applies_to, rule })
    }
}

pub(super) fn constraint(name: &str) -> Option<Constraint> {
    if let Keyword::Constraint(constraint) = Keyword::named(name) { Some(constraint) } else { None }
}

pub(super) fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

/// Whether it is `true` or `{}`.
pub(super) fn is_empty_schema(value: &Value) -> bool {
    *value == true || value.as_object().is_some_and(|keywords| keywords.is_empty())
}

/// Whether the keyword means with this value what it means when it is absent.
pub(super) fn is_default(name: &str, value: &Value) -> bool {
    match name {
        "minLength" | "minItems" | "minProperties" => *value == 0,
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => *value == false,
        "required" | "examples" => value.as_array().is_some_and(Vec::is_empty),
        "properties" => value.is_object() && is_empty_schema(value),
        "propertyNames" => is_empty_schema(value),
        _ => false,
    }
}

pub(super) fn is_well_formed(name: &str, value: &Value) -> bool {
    let is_list = |value: &Value, of: fn(&Value) -> bool| value.as_array().is_some_and(|v| v.iter().all(of));
    let is_schema_list = || is_list(value, is_schema) && value.get(0).is_some();
    constraint(name).is_none_or(|constraint| match constraint.form {
        Form::Anything => true,
        Form::Flag => value.is_boolean(),
        Form::Count => integer(value).is_some_and(|count| count >= 0),
        Form::Number => value.as_f64().is_some_and(|number| name != "multipleOf" || number > 0.0),
        Form::Text => value.is_string(),
        Form::TypeNames => named_types(value).is_some(),
        Form::Values => value.is_array(),
        Form::Names => is_list(value, Value::is_string),
        Form::Schema => is_schema(value),
        Form::SchemaList => is_schema_list(),
        Form::Items => is_schema(value) || is_schema_list(),
        Form::SchemaMap => value.as_object().is_some_and(|map| map.values().all(is_schema)),
        Form::Dependencies => value.as_object().is_some_and(|map| {
            map.values().all(|entry| {
                (name != "dependentRequired" && is_schema(entry))
                    || (name != "dependentSchemas" && is_list(entry, Value::is_string))
            })
        }),
    })
}

/// The schemas directly within a keyword's value.
pub(super) fn subschemas<'a>(name: &str, value: &'a Value) -> Vec<&'a Value> {
    let is_definitions = matches!(name, "$defs" | "definitions");
    let form = if is_definitions { Some(Form::SchemaMap) } else { constraint(name).map(|known| known.form) };
    let mut found = match (form, value) {
        (Some(Form::SchemaList | Form::Items), Value::Array(list)) => list.iter().collect(),
        (Some(Form::SchemaMap | Form::Dependencies), Value::Object(map)) => map.values().collect(),
        (Some(Form::Schema | Form::Items), _) => vec![value],
        _ => Vec::new(),
    };
    found.retain(|value| is_schema(value));
    found
}

/// The keywords whose effect depends on `name`, with `name` itself.
pub(super) fn affected_by(name: &str) -> Vec<&str> {
    match name {
        "enum" | "const" => vec!["enum", "const"],
        "anyOf" | "oneOf" => UNIONS.to_vec(),
        "if" => vec!["then", "else"],
        "minContains" | "maxContains" => vec!["contains"],
        "items" | "prefixItems" => vec!["items", "prefixItems"],
        "patternProperties" => vec![name, "additionalProperties"],
        _ => vec![name],
    }
}
