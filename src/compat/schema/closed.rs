//! The closed reading: arguments, and any object with `properties`, have only the keys that their schema
//! declares, unless it states `additionalProperties`.
//!
//! The gate enforces it with [`undeclared_key`], and a proof relies on it. Both take it from [`Scope`].

use serde_json::Value;

use super::super::budget::{Budget, size};
use super::Role;
use super::document::Document;
use super::keyword::{UNIONS, constraint};
use super::node::{Node, Step, children, common_types, conjuncts, reachable};
use super::value::{ARRAY, OBJECT, Types, type_of};

/// The gate's budget: a base, and this much for each value of the arguments.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_VALUE: usize = 2_000;
const CONDITIONAL: [&str; 5] = ["if", "then", "else", "dependentSchemas", "dependencies"];

/// The dotted path of a key in `arguments` that the closed reading of `schema` does not allow.
///
/// If the work is over budget, it is the path at which the search stopped, so that the call is refused.
pub(crate) fn undeclared_key(schema: &Value, arguments: &Value) -> Option<String> {
    let budget = Budget::new(size(arguments).saturating_mul(STEPS_PER_VALUE).saturating_add(BASE_STEPS));
    let document = Document::new(schema, &budget);
    undeclared(document.root(), Role::Arguments, arguments)
}

pub(super) fn undeclared(root: Node<'_>, role: Role, value: &Value) -> Option<String> {
    let mut path = search(&[root], role == Role::Arguments, value)?;
    path.reverse();
    Some(path.join("."))
}

/// Returns the path, from its last key to its first.
fn search(nodes: &[Node<'_>], is_arguments: bool, value: &Value) -> Option<Vec<String>> {
    let budget = nodes.first().filter(|_| value.is_object() || value.is_array())?.budget();
    let scope = Scope::new(nodes, type_of(value), &|key| value.get(key).map(std::slice::from_ref));
    if budget.is_spent() {
        return Some(Vec::new());
    }
    let scope = scope?;
    let is_closed = scope.is_closed(is_arguments, &scope.nodes);
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (Step::Key(key), field));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (Step::Index(at), item));
    fields.chain(items).find_map(|(step, child)| {
        let mut path = match step {
            Step::Key(key) if is_closed && !scope.declares(key) => Vec::new(),
            _ => search(&children(&scope.nodes, step), false, child)
                .or_else(|| budget.is_spent().then(Vec::new))?,
        };
        path.push(step.name());
        Some(path)
    })
}

/// For a key that an object surely has, the values that it may have there.
pub(super) type Tags<'t, 'v> = &'t dyn Fn(&str) -> Option<&'v [Value]>;

/// Every schema that may declare what is in one object or array.
pub(super) struct Scope<'a> {
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Scope<'a> {
    /// Gathers what `nodes` apply to the same value, except the alternatives that are [ruled out](rules_out).
    /// The less is known of the value, the larger the scope.
    ///
    /// `None` if the value is free-form, so that nothing within it is closed.
    pub(super) fn new(nodes: &[Node<'a>], types: Types, tags: Tags<'_, '_>) -> Option<Self> {
        let mut is_free_form = false;
        let nodes = reachable(nodes, &mut |node| {
            let mut next = UNIONS.map(|keyword| node.schemas(keyword)).concat();
            next.retain(|branch| !rules_out(*branch, types, tags));
            is_free_form |=
                !has_properties(node) && next.iter().any(|branch| says_nothing_of_contents(*branch));
            is_free_form |= node.has("$dynamicRef") || (node.has("$ref") && node.target().is_none());
            next.extend(
                ["$ref", "allOf"].iter().chain(&CONDITIONAL).flat_map(|keyword| node.schemas(keyword)),
            );
            next
        });
        (!is_free_form).then_some(Scope { nodes })
    }

    /// Whether an object has only declared keys. `applied` is the part of the scope that surely applies.
    pub(super) fn is_closed(&self, is_arguments: bool, applied: &[Node<'_>]) -> bool {
        (is_arguments || applied.iter().copied().any(has_properties))
            && !self.nodes.iter().copied().any(allows_other_keys)
    }

    pub(super) fn declares(&self, key: &str) -> bool {
        self.nodes.iter().any(|node| node.member("properties", key).is_some())
            || self.nodes.iter().any(|node| node.required().any(|name| name == key))
    }
}

/// An empty `properties` does not count: generators write it for a free-form object.
pub(super) fn has_properties(node: Node<'_>) -> bool {
    node.get("properties").and_then(Value::as_object).is_some_and(|properties| !properties.is_empty())
}

pub(super) fn allows_other_keys(node: Node<'_>) -> bool {
    ["additionalProperties", "unevaluatedProperties", "patternProperties"]
        .iter()
        .any(|keyword| node.get(keyword).is_some_and(|value| *value != false))
}

/// Whether an alternative is like `{"type": "object"}`, which takes any contents.
fn says_nothing_of_contents(branch: Node<'_>) -> bool {
    let innermost = branch.unwrapped().pop().unwrap_or(branch);
    innermost.keywords().all(|(name, _)| match name {
        "type" => true,
        "properties" => !has_properties(innermost),
        _ => constraint(name)
            .is_none_or(|known| known.applies_to & (ARRAY | OBJECT) == 0 || known.rule == "limit-changed"),
    })
}

/// Whether a value surely does not fit `branch`, going by its type and by the tag of a tagged union.
pub(super) fn rules_out(branch: Node<'_>, types: Types, tags: Tags<'_, '_>) -> bool {
    let nodes = conjuncts(&[branch]);
    let has_other_tag = |(key, property)| {
        tags(key).is_some_and(|possible| {
            conjuncts(&[property]).iter().any(|node: &Node<'_>| {
                let is_listed = |listed| possible.iter().any(|value| node.document.lists(listed, value));
                node.values().is_some_and(|listed| !is_listed(listed))
            })
        })
    };
    common_types(&nodes) & types == 0
        || (types == OBJECT && nodes.iter().flat_map(|node| node.members("properties")).any(has_other_tag))
}
