//! Guesses at values that fit some schemas and may not fit others. A guess proves nothing until it has
//! been evaluated.

use serde_json::{Map, Value};

use super::super::budget::{BYTES_PER_STEP, Budget, size};
use super::case::Case;
use super::evaluate::all;
use super::format;
use super::node::{Node, Step, children, reachable};
use super::value::{ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING, type_of};

/// The levels of objects and arrays in one guess.
const MAX_NESTING: usize = 8;
/// The most characters or items in one guess.
const MAX_LENGTH: f64 = 100_000.0;

/// Takes a guess, and returns whether to stop.
pub(super) type Visit<'v> = &'v mut dyn FnMut(Value) -> bool;

#[derive(Clone, Copy)]
pub(super) struct Sampler<'a> {
    budget: &'a Budget,
    nesting: usize,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(budget: &'a Budget) -> Self {
        Sampler { budget, nesting: 0 }
    }

    /// Visits guesses for `nodes`, simple ones first, and those near the limits of `against`. The contents
    /// of objects and arrays are varied for `levels` levels. Returns whether it was stopped.
    pub(super) fn each(
        self,
        nodes: &[Node<'a>],
        against: &[Node<'a>],
        levels: usize,
        visit: Visit<'_>,
    ) -> bool {
        let against = &reachable(against, &mut |node| {
            let keywords =
                ["$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"];
            keywords.map(|keyword| node.schemas(keyword)).concat()
        });
        let case = Case::open(nodes);
        let inner = Sampler { nesting: self.nesting + 1, ..self };
        // Scalars come first, so that a recursive schema gets a small value.
        self.alternatives(&case, &mut |case| {
            let mut visit = |value: Value| {
                !self.budget.spend(size(&value)) || (type_of(&value) & case.types != 0 && visit(value))
            };
            match case.nodes.iter().find_map(|node| node.values()) {
                Some(values) => values.iter().cloned().any(visit),
                None => scalars(case, against, &mut visit),
            }
        }) || (self.nesting < MAX_NESTING
            && self.alternatives(&case, &mut |case| {
                let visit = &mut |value: Value| !self.budget.spend(size(&value)) || visit(value);
                (case.types & OBJECT != 0 && inner.objects(case, against, levels, visit))
                    || (case.types & ARRAY != 0 && inner.arrays(case, against, levels, visit))
            }))
    }

    /// Visits each choice of a branch from every union of the case.
    fn alternatives(self, case: &Case<'a>, visit: &mut dyn FnMut(&Case<'a>) -> bool) -> bool {
        let Some(_level) = self.budget.enter() else { return true };
        self.budget.spend(case.size());
        match case.split_union() {
            Some(parts) => parts.iter().any(|part| self.alternatives(part, visit)),
            None => case.types != 0 && visit(case),
        }
    }

    /// The first guess that surely fits `nodes` and is not in `taken`, or else one that may.
    fn simplest(self, nodes: &[Node<'a>], taken: &[Value]) -> Option<Value> {
        let mut best = None;
        self.each(nodes, &[], 0, &mut |value| {
            !taken.iter().any(|other| self.budget.equal(other, &value)) && keep_best(&mut best, nodes, value)
        });
        best
    }

    /// An object or an array that has `value` at `step` and may fit `nodes`.
    pub(super) fn around(self, nodes: &[Node<'a>], step: Step<'_>, value: &Value) -> Option<Value> {
        let mut best = None;
        self.alternatives(&Case::open(nodes), &mut |case| {
            let bases = match step {
                Step::Index(index) => [self.array(case, index + 1), None],
                _ => [self.object(case, false), None],
            };
            let full = std::iter::once_with(|| self.object(case, true));
            (bases.into_iter().chain(full).flatten())
                .any(|base| keep_best(&mut best, nodes, with(base, step, value.clone())))
        });
        best
    }

    /// An object with the required keys, and if `is_full` with the optional ones too.
    fn object(self, case: &Case<'a>, is_full: bool) -> Option<Value> {
        let field =
            |key: &str| Some((key.to_owned(), self.simplest(&children(&case.nodes, Step::Key(key)), &[])?));
        let mut fields: Map<_, _> = case.required().keys().map(|key| field(key)).collect::<Option<_>>()?;
        let wanted = if is_full { usize::MAX } else { least(case, "minProperties") };
        for key in case.nodes.iter().flat_map(|node| node.declared()) {
            if fields.len() < wanted && !fields.contains_key(key) {
                fields.extend(field(key));
            }
        }
        Some(fields.into())
    }

    fn objects(self, case: &Case<'a>, against: &[Node<'a>], levels: usize, visit: Visit<'_>) -> bool {
        let Some(base) = self.object(case, false) else { return false };
        if visit(base.clone()) {
            return true;
        }
        let keys = against.iter().chain(&case.nodes).flat_map(|node| node.declared()).map(Step::Key);
        levels > 0
            && (self.vary(case, against, levels, &base, &mut keys.chain([Step::OtherKey]), visit)
                || self.object(case, true).is_some_and(visit))
    }

    /// An array of at least `length` items.
    fn array(self, case: &Case<'a>, length: usize) -> Option<Value> {
        let is_unique = case.nodes.iter().any(|node| node.value["uniqueItems"] == true);
        let mut items = Vec::new();
        for index in 0..length.max(least(case, "minItems")) {
            let mut nodes = children(&case.nodes, Step::Index(index));
            nodes.extend(case.nodes.iter().filter(|_| index == 0).filter_map(|node| node.schema("contains")));
            items.push(self.simplest(&nodes, if is_unique { &items } else { &[] })?);
        }
        Some(items.into())
    }

    fn arrays(self, case: &Case<'a>, against: &[Node<'a>], levels: usize, visit: Visit<'_>) -> bool {
        let nodes = || case.nodes.iter().chain(against);
        let tuple = nodes().map(|node| node.items().0.len()).max().unwrap_or(0);
        let usual = if against.is_empty() { 0..=1 } else { 0..=2 };
        let mut lengths = usual.chain(lengths(against, &["minItems", "maxItems"]));
        lengths.any(|length| self.array(case, length).is_some_and(&mut *visit))
            || (levels > 0
                && (0..=tuple).any(|index| {
                    let steps = &mut [Step::Index(index)].into_iter();
                    (self.array(case, index + 1))
                        .is_some_and(|base| self.vary(case, against, levels, &base, steps, visit))
                }))
    }

    /// Visits `base` with each guess at each of `steps`.
    fn vary(
        self,
        case: &Case<'a>,
        against: &[Node<'a>],
        levels: usize,
        base: &Value,
        steps: &mut dyn Iterator<Item = Step<'a>>,
        visit: Visit<'_>,
    ) -> bool {
        for step in steps {
            let visit = &mut |value| visit(with(base.clone(), step, value));
            if self.each(&children(&case.nodes, step), &children(against, step), levels - 1, visit) {
                return true;
            }
        }
        false
    }
}

/// Keeps `value` if it surely fits `nodes`, which it returns, or if it is the first that may.
fn keep_best(best: &mut Option<Value>, nodes: &[Node<'_>], value: Value) -> bool {
    let fits = all(&mut nodes.iter().map(|node| node.accepts(&value)));
    if fits == Some(true) || (fits.is_none() && best.is_none()) {
        *best = Some(value);
    }
    fits == Some(true)
}

fn with(mut container: Value, step: Step<'_>, value: Value) -> Value {
    match (&mut container, step) {
        (Value::Object(fields), _) => _ = fields.insert(step.name(), value),
        (Value::Array(items), Step::Index(index)) if index < items.len() => items[index] = value,
        _ => {}
    }
    container
}

fn scalars<'a>(case: &Case<'a>, against: &[Node<'a>], visit: Visit<'_>) -> bool {
    let nodes = &[&case.nodes, against].concat();
    if case.types & STRING != 0 {
        let formats = case.nodes.iter().filter_map(|node| format::sample(node.get("format")?.as_str()?));
        let sized = [1].into_iter().chain(lengths(nodes, &["minLength", "maxLength"])).chain([0]);
        let affordable =
            sized.take_while(|length| nodes.iter().all(|n| n.budget().spend(length / BYTES_PER_STEP)));
        let others = ["b", "c"].into_iter().map(str::to_owned);
        let texts =
            formats.map(str::to_owned).chain(affordable.map(|length| "a".repeat(length))).chain(others);
        if texts.map(Value::from).any(&mut *visit) {
            return true;
        }
    }
    if case.types & NUMBER != 0 {
        let limits =
            numbers(nodes, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]);
        let step = numbers(&case.nodes, &["multipleOf"]).first().copied().unwrap_or(1.0);
        let near = |limit: f64| {
            let multiple = (limit / step).round() * step;
            [limit, multiple - step, multiple + step, multiple, limit + 0.5, limit - 0.5]
        };
        let number =
            |n: f64| if n.fract() == 0.0 && n.abs() < 9e18 { Value::from(n as i64) } else { n.into() };
        // An `f64` does not hold every large integer.
        let exact = case.nodes.iter().flat_map(|node| [node.get("minimum"), node.get("maximum")]).flatten();
        let guesses = [1.0].into_iter().chain(limits).chain([0.0]).flat_map(near).map(number);
        if guesses.chain(exact.cloned()).any(&mut *visit) {
            return true;
        }
    }
    (case.types & BOOLEAN != 0 && (visit(true.into()) || visit(false.into())))
        || (case.types & NULL != 0 && visit(Value::Null))
        || (against.iter().filter_map(|node| node.values()).flatten().cloned()).any(visit)
}

fn numbers(nodes: &[Node<'_>], keywords: &[&str]) -> Vec<f64> {
    nodes.iter().flat_map(|node| keywords.iter().filter_map(|name| node.get(name)?.as_f64())).collect()
}

/// The lengths at and beside each limit.
fn lengths(nodes: &[Node<'_>], keywords: &[&str]) -> impl Iterator<Item = usize> + use<> {
    let near = numbers(nodes, keywords).into_iter().flat_map(|limit| [limit - 1.0, limit + 1.0, limit]);
    near.filter(|length| (0.0..=MAX_LENGTH).contains(length)).map(|length| length as usize)
}

fn least(case: &Case<'_>, keyword: &str) -> usize {
    numbers(&case.nodes, &[keyword]).into_iter().fold(0.0, f64::max).min(MAX_LENGTH) as usize
}
