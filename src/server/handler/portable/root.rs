//! Turns a union at the root of a schema into one object schema, which is all that some model APIs take.
//!
//! The result has the properties of every branch, and so accepts more than the union did. Its description
//! says which properties go together, and the handler's type still rejects any other combination.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{describe, references};
use crate::server::handler::subschema::{constants, has_type, list, resolve};

pub(super) const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

/// Does nothing unless every value that `root` accepts is an object.
pub(super) fn merge_branches(root: &mut Value) {
    let points_into_branch = |reference: &String| {
        reference.split('/').nth(1).is_some_and(|keyword| COMBINATORS.contains(&keyword))
    };
    if !is_object(root) || references::all_in(root).iter().any(points_into_branch) {
        return;
    }
    *root = Merger { root, followed: BTreeSet::from(["#"]) }.merge(root);
    root["type"] = "object".into();
    // Some model APIs also require this keyword.
    if root.get("properties").is_none() {
        root["properties"] = json!({});
    }
}

fn is_object(schema: &Value) -> bool {
    let has_only_objects = |branches: &[Value]| !branches.is_empty() && branches.iter().all(is_object);
    schema["type"] == "object" || COMBINATORS.iter().any(|keyword| has_only_objects(list(schema, keyword)))
}

struct Merger<'a> {
    root: &'a Value,
    /// The references that have been merged. Each is followed once, so that a cycle ends.
    followed: BTreeSet<&'a str>,
}

impl<'a> Merger<'a> {
    /// `schema` as an object with no combinator, and with no `$ref` that could be followed.
    fn merge(&mut self, schema: &'a Value) -> Value {
        let mut own = schema.as_object().cloned().unwrap_or_default();
        own.retain(|keyword, _| !COMBINATORS.contains(&keyword.as_str()));
        let mut parts: Vec<_> = list(schema, "allOf").iter().map(|part| self.merge(part)).collect();
        if let Some(reference) = schema["$ref"].as_str()
            && let Some(target) = resolve(self.root, reference)
        {
            own.remove("$ref");
            parts.extend(self.followed.insert(reference).then(|| self.merge(target)));
        }
        for keyword in ["oneOf", "anyOf"] {
            let objects =
                list(schema, keyword).iter().filter(|branch| has_type(branch, "object") != Some(false));
            let branches: Vec<_> = objects.map(|branch| self.merge(branch)).collect();
            parts.extend((!branches.is_empty()).then(|| union(&branches)));
        }
        if !parts.is_empty() {
            // It would reject the properties that only a dropped keyword of a part allowed.
            own.remove("unevaluatedProperties");
        }
        let mut merged = Value::Object(own);
        parts.iter().for_each(|part| add_part(&mut merged, part));
        merged
    }
}

/// Adds to `schema` the properties of `part`, which every valid value matches too.
fn add_part(schema: &mut Value, part: &Value) {
    for (name, property) in part["properties"].as_object().into_iter().flatten() {
        if !schema["properties"].is_object() {
            schema["properties"] = json!({});
        }
        if schema["properties"].get(name).is_none() {
            schema["properties"][name] = property.clone();
        }
    }
    let required = distinct(list(schema, "required").iter().chain(list(part, "required")));
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    if let (None, Some(others)) = (schema.get("additionalProperties"), other_properties(part)) {
        schema["additionalProperties"] = others.clone();
    }
    if let Some(description) = part["description"].as_str() {
        describe(schema, description);
    }
}

/// One object schema with the properties of all `branches`. It requires those that each of them requires.
fn union(branches: &[Value]) -> Value {
    let mut schema = json!({"properties": {}});
    for name in branches.iter().flat_map(property_names).collect::<BTreeSet<_>>() {
        let alternatives = branches.iter().filter_map(|branch| {
            branch["properties"].get(name).or(other_properties(branch).filter(|others| **others != false))
        });
        schema["properties"][name] = any_of(distinct(alternatives));
    }
    let mut required = distinct(branches.iter().flat_map(|branch| list(branch, "required")));
    required.retain(|name| branches.iter().all(|branch| list(branch, "required").contains(name)));
    schema["required"] = required.into();
    if branches.iter().all(|branch| other_properties(branch).is_some_and(|others| *others == false)) {
        schema["additionalProperties"] = false.into();
    }
    let lines: Vec<_> = branches.iter().map(summary).collect();
    describe(
        &mut schema,
        &format!("The properties follow one of these alternatives:\n- {}", lines.join("\n- ")),
    );
    schema
}

/// A schema for a property that has these `alternatives`. The values of an enum's tag become one `enum`.
fn any_of(mut alternatives: Vec<Value>) -> Value {
    let tags: Option<Vec<_>> = alternatives.iter().map(constants).collect();
    let tags = tags.map(|tags| distinct(tags.into_iter().flatten()));
    match tags.filter(|tags| tags.iter().all(Value::is_string)) {
        _ if alternatives.len() == 1 => alternatives.remove(0),
        Some(tags) => json!({"type": "string", "enum": tags}),
        None => json!({"anyOf": alternatives}),
    }
}

/// One branch in words, such as "action = "move", to, speed (optional): Moves the arm."
fn summary(branch: &Value) -> String {
    let required: Vec<_> = list(branch, "required").iter().filter_map(Value::as_str).collect();
    let optional = property_names(branch).into_iter().filter(|name| !required.contains(name));
    let required_words = required.iter().map(|name| match constants(&branch["properties"][name]) {
        Some([tag]) => format!("{name} = {tag}"),
        _ => (*name).to_owned(),
    });
    let words: Vec<_> = required_words.chain(optional.map(|name| format!("{name} (optional)"))).collect();
    let words = if words.is_empty() { "no property".to_owned() } else { words.join(", ") };
    match branch["description"].as_str() {
        Some(description) => format!("{words}: {}", description.replace('\n', "\n  ")),
        None => words,
    }
}

/// Sorted, so that a description does not depend on serde_json's `preserve_order` feature.
fn property_names(schema: &Value) -> BTreeSet<&str> {
    schema["properties"].as_object().into_iter().flat_map(|map| map.keys()).map(String::as_str).collect()
}

/// The schema of every property that `properties` does not name, if one is stated.
fn other_properties(schema: &Value) -> Option<&Value> {
    schema.get("additionalProperties").filter(|_| schema.get("patternProperties").is_none())
}

fn distinct<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    let mut distinct = Vec::new();
    for value in values {
        if !distinct.contains(value) {
            distinct.push(value.clone());
        }
    }
    distinct
}
