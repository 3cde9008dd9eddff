//! Which subschemas a schema applies to which parts of a value, and the limits on a schema.

use std::collections::{BTreeMap, BTreeSet};

use jsonschema::{Draft, Registry};
use jsonschema_graph::{Edge, Keyword, NodeId, Position, SchemaGraph};
use serde_json::Value;

use super::pattern;
use crate::text::Escaped;

/// The levels of a schema's JSON.
const MAX_NESTING: usize = 64;

/// The JSON Pointers to all of a schema's values, together. The compiler keeps them.
const MAX_POINTER_BYTES: usize = 16 << 20;

/// The subschemas of a schema. Also those that apply to one value, where each use of a `$ref` counts.
const MAX_SUBSCHEMAS: usize = 20_000;

/// The subschemas that apply to one value, each through a `$ref`, `allOf` or the like in the one before.
const MAX_CHAIN: usize = 32;

/// The different regular expressions in a schema.
const MAX_PATTERNS: usize = 256;

/// As many listed values as are compared in about the time that it takes to apply a subschema.
const FEW_VALUES: usize = 32;

/// A schema with its references resolved. No cycle in it stays on one value.
pub(super) struct Graph {
    /// The root is the first.
    pub subschemas: Vec<Subschema>,
    /// The longest chain of subschemas that apply to one value.
    pub longest_chain: usize,
    /// Whether `unevaluatedProperties` or `unevaluatedItems` is used.
    pub has_unevaluated: bool,
    /// Whether the work for one value can be more than a few steps for each subschema.
    pub has_costly_keywords: bool,
}

/// Each `usize` that is not a count is an index into [`Graph::subschemas`].
#[derive(Default)]
pub(super) struct Subschema {
    /// What applies to the same value, and whether as a branch of `anyOf` or `oneOf`.
    pub in_place: Vec<(usize, bool)>,
    pub properties: BTreeMap<String, usize>,
    pub additional_properties: Option<usize>,
    /// What may apply to any member of an object.
    pub any_member: Vec<usize>,
    pub property_names: Option<usize>,
    pub prefix_items: Vec<usize>,
    pub any_item: Vec<usize>,
    /// The count of its regular expressions.
    pub patterns: usize,
    /// The count of their states.
    pub pattern_states: usize,
    /// The count of the values, at any depth, in its `enum`, `required` and the like.
    pub listed_values: usize,
    pub has_unique_items: bool,
    /// Whether more than one keyword leads to it.
    pub is_shared: bool,
    /// Whether it has `unevaluatedProperties` or `unevaluatedItems`.
    pub has_unevaluated: bool,
}

impl Graph {
    pub(super) fn new(schema: &Value, draft: Draft) -> Result<Graph, String> {
        check_size(schema, 0, 0, &mut 0)?;
        let unresolved = |error: jsonschema::ReferencingError| {
            format!(
                "a reference cannot be resolved, and nothing is fetched; put its target in `$defs`: {}",
                Escaped::new(&error.to_string())
            )
        };
        // The registry's default retriever refuses every URI.
        let base = "json-schema:///";
        let registry = Registry::new().draft(draft).add(base, draft.create_resource_ref(schema));
        let registry = registry.and_then(|registry| registry.prepare()).map_err(unresolved)?;
        let root = jsonschema::uri::from_str(base).and_then(|base| registry.resolver(base).lookup(""));
        let graph = root.and_then(SchemaGraph::build).map_err(unresolved)?;

        check_counts(&graph)?;
        let longest_chain = longest_chain(&graph)?;
        let mut incoming = graph.incoming();
        incoming[graph.root().index()] += 1;
        let subschemas: Vec<_> =
            graph.nodes().map(|node| Subschema::new(&graph, node, incoming[node.index()] > 1)).collect();
        let has_unevaluated = subschemas.iter().any(|subschema| subschema.has_unevaluated);
        let has_costly_keywords = subschemas.iter().any(|subschema| {
            subschema.patterns > 0 || subschema.has_unique_items || subschema.listed_values > FEW_VALUES
        });
        Ok(Graph { subschemas, longest_chain, has_unevaluated, has_costly_keywords })
    }
}

impl Subschema {
    fn new(graph: &SchemaGraph<'_>, node: NodeId, is_shared: bool) -> Self {
        let schema = graph.node(node).contents();
        let lists = ["const", "enum", "required", "dependentRequired", "dependencies"];
        let mut subschema = Subschema {
            patterns: patterns(schema).count(),
            pattern_states: patterns(schema).map(pattern::states).fold(0, usize::saturating_add),
            listed_values: lists.iter().filter_map(|keyword| schema.get(keyword)).map(count_values).sum(),
            has_unique_items: schema["uniqueItems"] == true,
            is_shared,
            ..Subschema::default()
        };
        for Edge { keyword, position, target } in graph.edges(node) {
            let target = target.index();
            subschema.has_unevaluated |=
                matches!(keyword, Keyword::UnevaluatedProperties | Keyword::UnevaluatedItems);
            match position {
                Position::Instance => {
                    subschema.in_place.push((target, matches!(keyword, Keyword::AnyOf | Keyword::OneOf)));
                }
                Position::Member(name) => _ = subschema.properties.insert((*name).to_owned(), target),
                _ if *keyword == Keyword::AdditionalProperties => {
                    subschema.additional_properties = Some(target);
                }
                Position::AnyMember => subschema.any_member.push(target),
                Position::MemberName => subschema.property_names = Some(target),
                Position::Item(_) => subschema.prefix_items.push(target),
                Position::AnyItem => subschema.any_item.push(target),
            }
        }
        subschema
    }
}

/// `pointer` is the length of the JSON Pointer to `value`, and `total` the sum of those so far.
fn check_size(value: &Value, depth: usize, pointer: usize, total: &mut usize) -> Result<(), String> {
    *total += pointer;
    if depth > MAX_NESTING {
        return Err(format!("the schema nests deeper than {MAX_NESTING} levels; move parts into `$defs`"));
    }
    if *total > MAX_POINTER_BYTES {
        return Err(format!("the paths in the schema take more than {MAX_POINTER_BYTES} bytes; shorten it"));
    }
    let mut check = |key_bytes: usize, child| check_size(child, depth + 1, pointer + 1 + key_bytes, total);
    match value {
        Value::Object(members) => members.iter().try_for_each(|(key, child)| check(key.len(), child)),
        Value::Array(items) => items.iter().try_for_each(|child| check(1, child)),
        _ => Ok(()),
    }
}

fn check_counts(graph: &SchemaGraph<'_>) -> Result<(), String> {
    if graph.nodes().count() > MAX_SUBSCHEMAS {
        return Err(format!("the schema has more than {MAX_SUBSCHEMAS} subschemas; shorten it"));
    }
    let all: BTreeSet<_> = graph.nodes().flat_map(|node| patterns(graph.node(node).contents())).collect();
    if all.len() > MAX_PATTERNS {
        return Err(format!("the schema has more than {MAX_PATTERNS} different patterns; use fewer"));
    }
    // Within one resource a dynamic reference has the target that the graph gives it. Across several, its
    // target depends on the path taken, so the work could not be bounded.
    let is_dynamic = |edge: &Edge<'_>| matches!(edge.keyword, Keyword::DynamicRef | Keyword::RecursiveRef);
    let resource = |node| graph.node(node).resource();
    if graph.nodes().any(|node| graph.edges(node).iter().any(is_dynamic))
        && graph.nodes().any(|node| resource(node) != resource(graph.root()))
    {
        return Err("a dynamic reference across several `$id`s is not supported; use `$ref`".to_owned());
    }
    Ok(())
}

/// Fails if what applies to one value has a cycle, or is past a limit.
fn longest_chain(graph: &SchemaGraph<'_>) -> Result<usize, String> {
    let mut known = vec![None; graph.nodes().count()];
    let mut chains = graph.nodes().map(|node| expand(graph, node, MAX_CHAIN, &mut known));
    chains.try_fold(0, |longest, expansion| Ok(expansion?.chain.max(longest)))
}

/// The subschemas that apply to the same value as one subschema, itself included.
#[derive(Clone, Copy)]
struct Expansion {
    chain: usize,
    count: usize,
}

/// A cycle is found as a chain that uses up `room`.
fn expand(
    graph: &SchemaGraph<'_>,
    node: NodeId,
    room: usize,
    known: &mut [Option<Expansion>],
) -> Result<Expansion, String> {
    let place = || Escaped::new(graph.node(node).pointer());
    if known[node.index()].map_or(1, |expansion| expansion.chain) > room {
        return Err(format!(
            "the references through `#{}` form a cycle, or a chain of more than {MAX_CHAIN}, that never \
             reaches a property or an item; shorten it",
            place()
        ));
    }
    if let Some(expansion) = known[node.index()] {
        return Ok(expansion);
    }
    let mut own = Expansion { chain: 1, count: 1 };
    for edge in graph.edges(node).iter().filter(|edge| edge.position == Position::Instance) {
        let inner = expand(graph, edge.target, room - 1, known)?;
        own = Expansion { chain: own.chain.max(inner.chain + 1), count: own.count + inner.count };
        if own.count > MAX_SUBSCHEMAS {
            return Err(format!(
                "`#{}` applies more than {MAX_SUBSCHEMAS} subschemas to one value; use fewer references",
                place()
            ));
        }
    }
    known[node.index()] = Some(own);
    Ok(own)
}

/// A long string counts as one value for each 64 bytes.
fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| key.len() / 64 + count_values(value)).sum()
        }
        Value::String(text) => text.len() / 64,
        _ => 0,
    }
}

fn patterns(schema: &Value) -> impl Iterator<Item = &str> {
    let of_keys = schema["patternProperties"].as_object().into_iter().flat_map(|patterns| patterns.keys());
    of_keys.map(String::as_str).chain(schema["pattern"].as_str())
}
