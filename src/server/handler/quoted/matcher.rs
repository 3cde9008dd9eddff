//! Which parts of a schema may apply to a value. This is not validation: when in doubt, it answers that a
//! value may be valid, and so a string stays a string.

use serde_json::Value;

use super::node::Node;
use crate::server::handler::subschema::{constants, has_type, list, resolve};

/// References can form cycles. One question follows at most this many in a row...
const MAX_DEPTH: usize = 32;
/// ...and visits at most this many subschemas.
const MAX_VISITS: usize = 4096;

/// The way from an object or an array to one of its values.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// Answers one question about the schemas under `root`.
pub(super) struct Matcher<'s> {
    root: &'s Value,
    visits_left: usize,
    /// Whether an object's members are used to rule out branches.
    checks_members: bool,
}

impl<'s> Matcher<'s> {
    /// Whether one of `schemas` may accept a value of the type of `node` or, for a string, that string.
    pub(super) fn any_accepts(root: &'s Value, schemas: &[&'s Value], node: &Node<'_>) -> bool {
        let mut matcher = Matcher { root, visits_left: MAX_VISITS, checks_members: false };
        schemas.iter().any(|schema| matcher.may_accept(schema, node, 0))
    }

    /// The alternative schemas of the value at `step` in `parent`, which has one of `schemas`.
    /// `None` if that value may be anything.
    pub(super) fn schemas_at(
        root: &'s Value,
        schemas: &[&'s Value],
        parent: &Node<'_>,
        step: Step<'_>,
    ) -> Option<Vec<&'s Value>> {
        let mut matcher = Matcher { root, visits_left: MAX_VISITS, checks_members: true };
        matcher.in_any(schemas.iter().copied(), parent, step, 0)
    }

    fn in_any(
        &mut self,
        alternatives: impl ExactSizeIterator<Item = &'s Value>,
        parent: &Node<'_>,
        step: Step<'_>,
        depth: usize,
    ) -> Option<Vec<&'s Value>> {
        let (mut found, is_only) = (Vec::new(), alternatives.len() == 1);
        for schema in alternatives {
            if is_only || self.may_accept(schema, parent, depth) {
                found.extend(self.in_one(schema, parent, step, depth)?);
            }
        }
        // Without this, the list could double at each level of a recursive schema.
        found.sort_by_key(|schema| std::ptr::from_ref(*schema));
        found.dedup_by_key(|schema| std::ptr::from_ref(*schema));
        Some(found)
    }

    /// All the keywords of a schema hold at once, so the first that says anything about `step` is enough.
    fn in_one(
        &mut self,
        schema: &'s Value,
        parent: &Node<'_>,
        step: Step<'_>,
        depth: usize,
    ) -> Option<Vec<&'s Value>> {
        self.visit(depth)?;
        if let Some(child) = own_child(schema, step) {
            return Some(vec![child]);
        }
        let from_part = self.parts(schema).find_map(|part| self.in_one(part, parent, step, depth + 1));
        from_part.or_else(|| {
            unions(schema).find_map(|branches| self.in_any(branches.iter(), parent, step, depth + 1))
        })
    }

    fn may_accept(&mut self, schema: &'s Value, node: &Node<'_>, depth: usize) -> bool {
        if self.visit(depth).is_none() {
            return true;
        }
        *schema != false
            && fits_type(schema, node)
            && constants(schema).is_none_or(|values| values.iter().any(|value| may_equal(value, node)))
            && (!self.checks_members || fits_members(schema, node))
            && self.parts(schema).all(|part| self.may_accept(part, node, depth + 1))
            && unions(schema)
                .all(|branches| branches.iter().any(|branch| self.may_accept(branch, node, depth + 1)))
    }

    /// The schemas that hold together with `schema`.
    fn parts(&self, schema: &'s Value) -> impl Iterator<Item = &'s Value> + use<'s> {
        let target = schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference));
        target.into_iter().chain(list(schema, "allOf"))
    }

    /// `None` once a limit is reached.
    fn visit(&mut self, depth: usize) -> Option<()> {
        self.visits_left = self.visits_left.checked_sub(1).filter(|_| depth <= MAX_DEPTH)?;
        Some(())
    }
}

fn unions(schema: &Value) -> impl Iterator<Item = &Vec<Value>> {
    ["oneOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array())
}

fn own_child<'s>(schema: &'s Value, step: Step<'_>) -> Option<&'s Value> {
    match step {
        Step::Key(key) => schema["properties"].get(key).or_else(|| {
            // schemars describes a map with integer keys by one pattern, and allows no other key.
            match (schema["patternProperties"].as_object(), schema.get("additionalProperties")) {
                (None, others) => others,
                (Some(patterns), Some(Value::Bool(false))) if patterns.len() == 1 => patterns.values().next(),
                (Some(_), _) => None,
            }
        }),
        Step::Index(index) => match &schema["items"] {
            Value::Array(items) => items.get(index),
            _ => list(schema, "prefixItems").get(index).or(schema.get("items")),
        },
    }
}

fn fits_type(schema: &Value, node: &Node<'_>) -> bool {
    has_type(schema, node.type_name()).unwrap_or(true)
        || (matches!(node, Node::Number { is_whole: true }) && has_type(schema, "integer") == Some(true))
}

fn may_equal(value: &Value, node: &Node<'_>) -> bool {
    match (value, node) {
        (Value::String(value), Node::String { contents, .. }) => value == contents,
        (Value::Null, Node::Null)
        | (Value::Bool(_), Node::Boolean)
        | (Value::Number(_), Node::Number { .. })
        | (Value::Array(_), Node::Array(_))
        | (Value::Object(_), Node::Object(_)) => true,
        _ => false,
    }
}

/// Tells the variants of an enum apart: by the members that each requires, and by a tag that is a string.
fn fits_members(schema: &Value, node: &Node<'_>) -> bool {
    let Node::Object(members) = node else { return true };
    list(schema, "required").iter().filter_map(Value::as_str).all(|name| {
        let tags = constants(&schema["properties"][name]).filter(|tags| tags.iter().all(Value::is_string));
        members
            .get(name)
            .is_some_and(|member| tags.is_none_or(|tags| tags.iter().any(|tag| may_equal(tag, member))))
    })
}
