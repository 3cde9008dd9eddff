//! A whole schema: its dialect, its references, and whether we can reason about it.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::super::budget::{BYTES_PER_STEP, Budget, size};
use super::super::report::Location;
use super::keyword::{ONLY_IN_2020, ONLY_IN_DRAFT_7, constraint, is_schema, is_well_formed, subschemas};
use super::node::{Id, Node, Step, id};
use super::value::fingerprint;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Draft7,
    Draft2020,
    Other,
}

pub(super) struct Document<'a> {
    root: &'a Value,
    pub budget: &'a Budget,
    pub dialect: Dialect,
    schemas: OnceCell<Vec<&'a Value>>,
    /// The object or array that holds each value, and the value's key or index in it.
    parents: OnceCell<HashMap<Id, (Id, Step<'a>)>>,
    /// What each `$ref` that has been followed points to.
    targets: RefCell<HashMap<Id, Option<&'a Value>>>,
    /// The fingerprints of the values of each `enum` that has been searched.
    enums: RefCell<HashMap<Id, HashSet<String>>>,
}

impl<'a> Document<'a> {
    pub(super) fn new(root: &'a Value, budget: &'a Budget) -> Self {
        let uri = root.get("$schema").map(|uri| uri.as_str().unwrap_or_default().trim_end_matches('#'));
        let dialect = match uri.map(|uri| uri.strip_prefix("https://").or(uri.strip_prefix("http://"))) {
            None | Some(Some("json-schema.org/draft/2020-12/schema")) => Dialect::Draft2020,
            Some(Some("json-schema.org/draft-07/schema")) => Dialect::Draft7,
            Some(_) => Dialect::Other,
        };
        let (schemas, parents, targets, enums) = Default::default();
        Document { root, budget, dialect, schemas, parents, targets, enums }
    }

    pub(super) fn root(&'a self) -> Node<'a> {
        Node { document: self, value: self.root }
    }

    pub(super) fn dialect_uri(&self) -> &Value {
        &self.root["$schema"]
    }

    /// The root and every schema written within it, whether or not it is used.
    fn schemas(&self) -> &[&'a Value] {
        self.schemas.get_or_init(|| {
            let (mut found, mut next) = (vec![self.root], 0);
            while let Some(&schema) = found.get(next) {
                for (name, value) in schema.as_object().into_iter().flatten() {
                    found.extend(subschemas(name, value));
                }
                next += 1;
            }
            found
        })
    }

    pub(super) fn uses(&self, keywords: &[&str]) -> bool {
        self.schemas().iter().any(|schema| keywords.iter().any(|name| schema.get(name).is_some()))
    }

    pub(super) fn has_tuple_items(&self) -> bool {
        self.schemas().iter().any(|schema| schema["items"].is_array())
    }

    /// Whether every keyword is well formed and has one meaning for all validators, and every
    /// reference leads to a schema in this document.
    pub(super) fn is_supported(&'a self) -> bool {
        let is_one_dialect = match self.dialect {
            Dialect::Draft7 => !self.uses(&ONLY_IN_2020),
            Dialect::Draft2020 => !self.uses(&ONLY_IN_DRAFT_7) && !self.has_tuple_items(),
            Dialect::Other => false,
        };
        let known: HashSet<Id> = self.schemas().iter().map(|schema| id(schema)).collect();
        let is_supported = |node: Node<'a>| {
            node.keywords().all(|(name, value)| match name {
                "$dynamicRef" | "$dynamicAnchor" | "$recursiveRef" | "$recursiveAnchor" => false,
                "$id" | "$schema" => node == self.root() && value.is_string(),
                "$defs" | "definitions" => value.is_object(),
                "$anchor" => value.is_string(),
                "$ref" => {
                    // Draft-07 ignores the keywords beside a `$ref`, but not all of its validators do.
                    let is_alone =
                        || node.keywords().filter(|(name, _)| constraint(name).is_some()).count() == 1;
                    node.target().is_some_and(|target| known.contains(&target.id()))
                        && (self.dialect != Dialect::Draft7 || is_alone() || node.wrapped().is_some())
                }
                _ => is_well_formed(name, value),
            })
        };
        is_one_dialect
            && is_schema(self.root)
            && self.schemas().iter().all(|value| is_supported(self.root().at(value)))
    }

    /// What the value of a `$ref` points to, if that is in this document.
    pub(super) fn resolve(&self, reference: &Value) -> Option<&'a Value> {
        *self.targets.borrow_mut().entry(id(reference)).or_insert_with(|| {
            let fragment = reference.as_str()?.strip_prefix('#')?;
            let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
            if fragment.is_empty() || fragment.starts_with('/') {
                return self.root.pointer(&fragment);
            }
            self.budget.spend(self.schemas().len() * (1 + fragment.len() / BYTES_PER_STEP)).then_some(())?;
            let mut anchored = self.schemas().iter().filter(|schema| schema["$anchor"] == *fragment);
            anchored.next().copied().filter(|_| anchored.next().is_none())
        })
    }

    /// Whether `value` is among `values`, which are part of this document.
    pub(super) fn lists(&self, values: &'a [Value], value: &Value) -> bool {
        let Some(first) = values.first() else { return false };
        if self.budget.is_spent() || !self.budget.spend(size(value)) {
            return false;
        }
        if let (Value::String(only), 1) = (first, values.len()) {
            return value == only;
        }
        let mut enums = self.enums.borrow_mut();
        let listed = enums.entry(id(first)).or_insert_with(|| values.iter().map(fingerprint).collect());
        listed.contains(&fingerprint(value))
    }

    /// Where `value` is, given that the document is at `base`.
    pub(super) fn locate(&self, base: &Location, value: &Value) -> Location {
        let parents = self.parents.get_or_init(|| {
            let (mut parents, mut pending) = (HashMap::new(), vec![self.root]);
            while let Some(parent) = pending.pop() {
                let fields = parent.as_object().into_iter().flatten().map(|(key, v)| (Step::Key(key), v));
                let items =
                    parent.as_array().into_iter().flatten().enumerate().map(|(at, v)| (Step::Index(at), v));
                for (key, child) in fields.chain(items) {
                    parents.insert(id(child), (id(parent), key));
                    pending.push(child);
                }
            }
            parents
        });
        let upwards = std::iter::successors(parents.get(&id(value)), |(parent, _)| parents.get(parent));
        let mut location = base.clone();
        for (_, key) in upwards.collect::<Vec<_>>().into_iter().rev() {
            let key = key.name();
            location.push(&key, &key);
        }
        location
    }
}
