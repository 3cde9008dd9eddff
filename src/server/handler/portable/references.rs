//! Replaces each `$ref` with its target, except where that target refers back to itself.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::protocol::Object;
use crate::server::handler::subschema::{children_mut, resolve};

/// Inlining can grow a schema exponentially. Beyond this many subschemas, the references are kept.
const MAX_SUBSCHEMAS: usize = 10_000;

/// Each subschema adds up to two levels of JSON, and our own client reads a message of 100 levels.
const MAX_DEPTH: usize = 40;

/// Keywords that do not affect what is valid, so that one beside a `$ref` can replace the target's.
const ANNOTATIONS: [&str; 8] =
    ["$comment", "default", "deprecated", "description", "examples", "readOnly", "title", "writeOnly"];

/// `root` with only recursive references left, and only their targets in `$defs`. `None` if a reference
/// is not a pointer into `root`, or the result would be too large.
pub(super) fn inline(root: &Value) -> Option<Value> {
    let mut inliner =
        Inliner { root, references: HashMap::new(), kept: BTreeMap::new(), subschemas_left: MAX_SUBSCHEMAS };
    let (mut schema, mut definitions) = (root.clone(), Object::new());
    inliner.visit(&mut schema, 0)?;
    while let Some((name, reference)) = inliner.kept.iter().find(|(name, _)| !definitions.contains_key(*name))
    {
        let (name, mut target) = (name.clone(), resolve(root, reference)?.clone());
        inliner.visit(&mut target, 1)?;
        definitions.insert(name, target);
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Some(schema)
}

/// Every `$ref` in `schema`, at any depth.
pub(super) fn all_in(schema: &Value) -> Vec<String> {
    let (mut schema, mut references) = (schema.clone(), Vec::new());
    let mut pending = vec![&mut schema];
    while let Some(schema) = pending.pop() {
        references.extend(schema["$ref"].as_str().map(str::to_owned));
        pending.extend(children_mut(schema));
    }
    references
}

struct Inliner<'a> {
    root: &'a Value,
    /// A cache of the references within each reference's target.
    references: HashMap<String, Vec<String>>,
    /// The recursive references, by the name that their target gets in `$defs`.
    kept: BTreeMap<String, String>,
    subschemas_left: usize,
}

impl Inliner<'_> {
    fn visit(&mut self, schema: &mut Value, depth: usize) -> Option<()> {
        self.subschemas_left = self.subschemas_left.checked_sub(1).filter(|_| depth <= MAX_DEPTH)?;
        let Some(keywords) = schema.as_object_mut() else { return Some(()) };
        // These change what a reference means.
        if keywords.contains_key("$dynamicRef") || (depth > 0 && keywords.contains_key("$id")) {
            return None;
        }
        keywords.retain(|keyword, _| keyword != "$defs" && keyword != "definitions");
        let reference = keywords.remove("$ref");
        children_mut(schema).into_iter().try_for_each(|child| self.visit(child, depth + 1))?;

        let Some(reference) = reference else { return Some(()) };
        let reference = reference.as_str()?;
        let target = resolve(self.root, reference)?;
        if self.is_recursive(reference) {
            schema["$ref"] = self.keep(reference)?.into();
        } else {
            let mut target = target.clone();
            self.visit(&mut target, depth + 1)?;
            combine(schema, target);
        }
        Some(())
    }

    fn is_recursive(&mut self, start: &str) -> bool {
        let (mut pending, mut reached) = (vec![start.to_owned()], BTreeSet::new());
        while let Some(reference) = pending.pop() {
            let inner = self.references.entry(reference).or_insert_with_key(|reference| {
                resolve(self.root, reference).map(all_in).unwrap_or_default()
            });
            pending.extend(inner.iter().filter(|next| reached.insert((*next).clone())).cloned());
        }
        reached.contains(start)
    }

    /// Schedules the target of `reference` for `$defs`, and returns the reference to it there.
    /// `None` if another target has the same name.
    fn keep(&mut self, reference: &str) -> Option<String> {
        let Some(pointer) = reference.strip_prefix("#/") else { return Some(reference.to_owned()) };
        let name = pointer.strip_prefix("$defs/").unwrap_or(pointer);
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let kept = self.kept.entry(name.clone()).or_insert_with(|| reference.to_owned());
        (kept == reference).then(|| format!("#/$defs/{name}"))
    }
}

/// Makes `schema`, from which a `$ref` has been removed, require that reference's `target` too.
fn combine(schema: &mut Value, target: Value) {
    let Some(own) = schema.as_object_mut() else { return };
    // Other keywords could conflict with the target's, or change what its `additionalProperties` covers.
    let can_merge = |target: &Object| {
        own.iter().all(|(keyword, value)| {
            let is_bound = keyword.starts_with("min") || keyword.starts_with("max") || keyword == "type";
            let agrees = target.get(keyword).map_or(is_bound, |other| other == value);
            agrees || ANNOTATIONS.contains(&keyword.as_str())
        })
    };
    match target {
        Value::Bool(true) => {}
        Value::Object(target) if can_merge(&target) => {
            for (keyword, value) in target {
                own.entry(keyword).or_insert(value);
            }
        }
        target => {
            if let Value::Array(parts) = own.entry("allOf").or_insert(json!([])) {
                parts.push(target);
            }
        }
    }
}
