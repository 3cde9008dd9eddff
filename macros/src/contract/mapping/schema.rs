//! Stateless helpers that inspect a JSON Schema.

use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::model::{Fallback, Literal};
use super::{MAX_BRANCHES, MAX_TEXT_BYTES};

/// The keywords, besides `type`, that decide which Rust type a schema gets.
const TYPE_KEYWORDS: [&str; 11] = [
    "$ref",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "enum",
    "items",
    "oneOf",
    "patternProperties",
    "prefixItems",
    "properties",
];

/// Schemas that a value must all satisfy: one schema, and those under its `$ref` and `allOf`.
///
/// A type that fits any one of them fits every valid value, so a keyword may be taken from any.
pub(super) struct Parts<'a>(Vec<&'a Value>);

impl<'a> Parts<'a> {
    pub(super) fn of(root: &'a Value, schema: &'a Value) -> Result<Self, Fallback> {
        let mut parts = vec![schema];
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            let target = part.get("$ref").map(|reference| resolve(root, reference)).transpose()?;
            for found in target.map(|(target, _)| target).into_iter().chain(list(&part["allOf"])) {
                if parts.len() > MAX_BRANCHES {
                    return Err(Fallback::TooManyBranches);
                }
                if !parts.iter().any(|known| ptr::eq(*known, found)) {
                    parts.push(found);
                }
            }
            next += 1;
        }
        Ok(Parts(parts))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &'a Value> {
        self.0.iter().copied()
    }

    pub(super) fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.iter().filter_map(move |part| part.get(keyword))
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    pub(super) fn has_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.get(keyword).is_some())
    }

    pub(super) fn has_properties(&self) -> bool {
        self.all("properties").filter_map(Value::as_object).any(|properties| !properties.is_empty())
    }

    pub(super) fn branches(&self) -> &'a [Value] {
        self.get("oneOf").or_else(|| self.get("anyOf")).map_or(&[], list)
    }
}

/// Follows schemas that are only an alias, such as a bare `$ref`. Returns the schema at the end, and its
/// name if it is under `$defs`.
pub(super) fn follow<'a>(root: &'a Value, start: &'a Value) -> Result<(&'a Value, Option<String>), Fallback> {
    let (mut schema, mut name) = (start, None);
    for _ in 0..MAX_BRANCHES {
        let mut keywords = TYPE_KEYWORDS.into_iter().filter(|keyword| schema.get(keyword).is_some());
        match (keywords.next(), keywords.next()) {
            (Some("$ref"), None) => (schema, name) = resolve(root, &schema["$ref"])?,
            (Some("allOf"), None) if list(&schema["allOf"]).len() <= MAX_BRANCHES => {
                let mut parts = list(&schema["allOf"]).iter();
                let mut matters = |part: &&Value| constrains_type(part) || part.get("required").is_some();
                match (parts.find(&mut matters), parts.find(&mut matters)) {
                    (Some(only), None) if constrains_type(only) && schema.get("required").is_none() => {
                        schema = only
                    }
                    _ => return Ok((schema, name)),
                }
            }
            _ => return Ok((schema, name)),
        }
    }
    Err(Fallback::Cycle)
}

fn resolve<'a>(root: &'a Value, reference: &Value) -> Result<(&'a Value, Option<String>), Fallback> {
    let resolved = || {
        let fragment = reference.as_str().filter(|text| text.len() <= MAX_TEXT_BYTES)?.strip_prefix('#')?;
        let pointer = percent_decode_str(fragment).decode_utf8().ok()?;
        let name = pointer.rsplit_once('/').filter(|(above, _)| matches!(*above, "/$defs" | "/definitions"));
        Some((root.pointer(&pointer)?, name.map(|(_, name)| name.to_owned())))
    };
    resolved().ok_or(Fallback::Reference)
}

/// Whether `schema` says anything about the type of its values.
pub(super) fn constrains_type(schema: &Value) -> bool {
    TYPE_KEYWORDS.into_iter().chain(["type"]).any(|keyword| schema.get(keyword).is_some())
}

/// Whether no value satisfies `schema`.
pub(super) fn is_never(schema: &Value) -> bool {
    let is_anything =
        |schema: &Value| *schema == true || schema.as_object().is_some_and(|all| all.is_empty());
    *schema == false || is_anything(&schema["not"])
}

/// OpenAPI's way to allow null, which servers that wrap an HTTP API pass on.
pub(super) fn is_nullable(schema: &Value) -> bool {
    schema["nullable"] == true
}

/// The values of a `const` or an `enum`.
pub(super) fn values(schema: &Value) -> Option<&[Value]> {
    let listed = || schema["enum"].as_array().map(Vec::as_slice);
    schema.get("const").map(std::slice::from_ref).or_else(listed)
}

/// The value of a schema that has only one.
pub(super) fn constant(schema: &Value) -> Option<Literal<'_>> {
    match values(schema)? {
        [only] if !is_nullable(schema) => Literal::of(only),
        _ => None,
    }
}

/// The `default`, unless it is too large to show.
pub(super) fn default(schema: &Value) -> Option<&Value> {
    let is_short = |value: &Value| value.is_number() || Literal::of(value).is_some();
    schema.get("default").filter(|default| match default {
        Value::Array(items) => items.len() <= 8 && items.iter().all(is_short),
        Value::Object(entries) => entries.is_empty(),
        scalar => is_short(scalar),
    })
}

pub(super) fn description(schema: &Value) -> Option<&str> {
    schema["description"].as_str()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
