//! Estimates the work of checking one value, because the validator cannot be stopped once it has begun.

use std::collections::HashSet;

use serde_json::Value;

use super::graph::{Graph, Subschema};

/// The work of one check. A step is about that of applying one subschema to one small value.
const MAX_STEPS: usize = 20_000_000;

/// The subschemas that are being applied at once, each of which takes some of the stack.
const MAX_RECURSION: usize = 1_000;

/// The same two limits for finding out why a value is not valid, which takes more of both.
const MAX_EXPLAINING_STEPS: usize = 5_000_000;
const MAX_EXPLAINING_RECURSION: usize = 250;

/// The bytes of a string, or the entries of a list, that count as one step.
const STEP_LENGTH: usize = 16;

/// If a match runs out of backtracking steps, the validator repeats the whole check up to this many times.
const MAX_RUNS: usize = 64;

/// The steps that each of those runs counts for a match, for each 64 bytes of the text.
const BACKTRACKING_STEPS: usize = 32;

/// The steps that `uniqueItems` takes for each value in its array.
const UNIQUE_STEPS: usize = 4;

/// The steps that are counted for remembering one result, and for copying one value into an error. They
/// are high so as to bound memory too.
const MEMO_STEPS: usize = 20;
const COPY_STEPS: usize = 50;

#[derive(Clone, Copy)]
struct Size {
    /// The steps that it takes to visit each value once.
    steps: usize,
    /// The levels, of which a scalar has one.
    depth: usize,
}

impl Size {
    fn of(value: &Value) -> Size {
        let add = |size: Size, child| {
            let child = Size::of(child);
            Size { steps: size.steps + child.steps, depth: size.depth.max(child.depth + 1) }
        };
        let own = Size { steps: 1 + text_bytes(value) / STEP_LENGTH, depth: 1 };
        match value {
            Value::Array(items) => items.iter().fold(own, add),
            Value::Object(members) => members.values().fold(own, add),
            _ => own,
        }
    }
}

/// Fails if deciding whether `value` is valid could take too long, or too much of the stack.
pub(super) fn check_affordable(graph: &Graph, backtracks: bool, value: &Value) -> Result<(), String> {
    let size = Size::of(value);
    let max_depth = MAX_RECURSION / graph.longest_chain;
    if size.depth > max_depth {
        return Err(format!("the value nests deeper than the {max_depth} levels that can be checked"));
    }
    // The validator remembers the result of a shared subschema, so it applies each subschema to each value
    // about once. That does not hold for the `unevaluated` keywords.
    let remembers = !graph.has_unevaluated;
    if remembers
        && !graph.has_costly_keywords
        && size.steps.saturating_mul(graph.subschemas.len()) <= MAX_STEPS
    {
        return Ok(());
    }
    let mut estimate =
        Estimate { visited: remembers.then(HashSet::new), ..Estimate::new(graph, backtracks, MAX_STEPS) };
    estimate.visit(0, value, false).ok_or_else(|| {
        format!("checking the value against its schema would take more than {MAX_STEPS} steps; send less")
    })
}

/// Whether we can afford to ask why `value` is not valid. The validator then makes an error for each
/// failure in each branch of an `anyOf` or `oneOf`, with a copy of the value that failed.
pub(super) fn can_explain(graph: &Graph, backtracks: bool, value: &Value) -> bool {
    let mut estimate =
        Estimate { copies_branches: true, ..Estimate::new(graph, backtracks, MAX_EXPLAINING_STEPS) };
    Size::of(value).depth * graph.longest_chain <= MAX_EXPLAINING_RECURSION
        && estimate.visit(0, value, false).is_some()
}

/// A walk that applies every subschema that the validator might. Its methods return `None` once the steps
/// are used up.
struct Estimate<'a> {
    graph: &'a Graph,
    backtracks: bool,
    /// The shared subschemas that have been applied to each array or object, if the validator remembers them.
    visited: Option<HashSet<(usize, *const Value)>>,
    copies_branches: bool,
    steps_left: usize,
}

impl<'a> Estimate<'a> {
    fn new(graph: &'a Graph, backtracks: bool, steps: usize) -> Self {
        let steps_left = if backtracks { steps / MAX_RUNS } else { steps };
        Estimate { graph, backtracks, visited: None, copies_branches: false, steps_left }
    }

    fn visit(&mut self, index: usize, value: &Value, is_in_branch: bool) -> Option<()> {
        let schema = &self.graph.subschemas[index];
        self.spend(1 + (text_bytes(value) + schema.listed_values) / STEP_LENGTH)?;
        if let (Some(visited), true) = (&mut self.visited, schema.is_shared)
            && (value.is_array() || value.is_object())
        {
            if !visited.insert((index, std::ptr::from_ref(value))) {
                return Some(());
            }
            self.spend(MEMO_STEPS)?;
        }
        if is_in_branch && self.copies_branches {
            self.spend(Size::of(value).steps.saturating_mul(COPY_STEPS))?;
        }
        if schema.has_unique_items && value.is_array() {
            self.spend(Size::of(value).steps.saturating_mul(UNIQUE_STEPS))?;
        }
        // An `unevaluated` keyword applies the subschemas beside it again, to learn what they evaluate.
        for _ in 0..=usize::from(schema.has_unevaluated) {
            for (inner, is_branch) in &schema.in_place {
                self.visit(*inner, value, is_in_branch || *is_branch)?;
            }
        }
        match value {
            Value::String(text) => self.match_patterns(schema, text),
            Value::Array(items) => items.iter().enumerate().try_for_each(|(position, item)| {
                self.spend(1)?;
                let mut applied = schema.prefix_items.get(position).into_iter().chain(&schema.any_item);
                applied.try_for_each(|inner| self.visit(*inner, item, is_in_branch))
            }),
            Value::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.spend(1)?;
                self.match_patterns(schema, key)?;
                let named = schema.properties.get(key).or(schema.additional_properties.as_ref());
                let mut applied = named.into_iter().chain(&schema.any_member);
                applied.try_for_each(|inner| self.visit(*inner, member, is_in_branch))?;
                let key = schema.property_names.map(|inner| (inner, Value::from(key.as_str())));
                key.map_or(Some(()), |(inner, key)| self.visit(inner, &key, is_in_branch))
            }),
            _ => Some(()),
        }
    }

    fn match_patterns(&mut self, schema: &Subschema, text: &str) -> Option<()> {
        let each = if self.backtracks { (1 + text.len() / 64) * BACKTRACKING_STEPS } else { 1 };
        self.spend(each.saturating_mul(schema.patterns))?;
        self.spend(text.len().saturating_mul(schema.pattern_states) / 64)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }
}

/// The length of a string, or of all the keys of an object.
fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Object(members) => members.keys().map(String::len).sum(),
        _ => 0,
    }
}
