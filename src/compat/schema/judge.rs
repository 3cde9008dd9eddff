//! Gives each change its verdict, when the schemas as a whole are not proven compatible.

use serde_json::Value;

use super::super::Verdict;
use super::super::report::Outcome;
use super::Role;
use super::change::{Change, Floor};
use super::closed::undeclared;
use super::evaluate::all;
use super::keyword::{UNIONS, affected_by};
use super::node::{Node, Step, children, conjuncts};
use super::place::{Place, Side};
use super::prove::Prover;
use super::sample::Sampler;
use super::value::OBJECT;

/// How far below a change the search for an example varies a value.
const LEVELS: usize = 3;

/// A change, at the place where it takes effect.
pub(super) struct Judge<'c, 'a> {
    role: Role,
    roots: &'c Place<'a>,
    place: &'c Place<'a>,
    keyword: Option<&'a str>,
    step: Option<Step<'a>>,
    branch: Option<(Side, Node<'a>)>,
    floor: Floor,
}

impl<'c, 'a> Judge<'c, 'a> {
    pub(super) fn new(role: Role, roots: &'c Place<'a>, change: &'c Change<'a>) -> Self {
        let Change { keyword, step, branch, floor, .. } = *change;
        // A change of `$schema` concerns every keyword.
        let keyword = keyword.filter(|name| *name != "$schema");
        let judge = Judge { role, roots, place: &change.place, keyword, step, branch, floor };
        match change.place.indirect_origin() {
            Some(origin) => Judge {
                place: &origin.parent,
                keyword: Some(origin.keyword),
                step: None,
                branch: None,
                ..judge
            },
            None => judge,
        }
    }

    /// Whether this change by itself invalidates no value. This only keeps it from being blamed for another.
    pub(super) fn is_harmless(&self) -> bool {
        let (narrow, wide) = self.role.narrow_and_wide();
        let (case, schema) = (self.place.values(narrow, self.role), self.place.node(wide));
        let mut prover = Prover::new(schema.budget());
        let holds_here = match (self.step, self.branch, self.keyword) {
            (Some(step), ..) => schema.child(step).map_or(!schema.has("patternProperties"), |child| {
                case.types & OBJECT == 0 || prover.child_fits(&case.contents(OBJECT).at(step), child)
            }),
            (_, Some((side, branch)), _) if side == narrow => prover.fits(&case.and(&[branch]), schema),
            (_, Some((_, branch)), keyword) => keyword == Some("anyOf") || prover.is_disjoint(&case, branch),
            (.., Some(keyword)) => {
                affected_by(keyword).iter().all(|name| prover.fits_keyword(&case, schema, name))
            }
            _ => prover.fits(&case, schema),
        };
        // A value that leaves one alternative may fit another.
        let mut unions = self.place.origins().filter(|origin| UNIONS.contains(&origin.keyword));
        let is_harmless = holds_here
            || unions
                .any(|union| prover.fits(&union.parent.values(narrow, self.role), union.parent.node(wide)));
        is_harmless && !schema.budget().is_spent()
    }

    /// `Breaking`, with an example if one is found, or else `Unknown`.
    pub(super) fn search(&self) -> Outcome {
        let (narrow, wide) = self.role.narrow_and_wide();
        let (mut nodes, schema) = (self.place.nodes(narrow), self.place.node(wide));
        nodes.extend(self.branch.filter(|(side, _)| *side == narrow).map(|(_, branch)| branch));
        let (sampler, budget) = (Sampler::new(schema.budget()), schema.budget());
        let (varied, against) = match self.step {
            Some(step) => (children(&conjuncts(&nodes), step), Vec::from_iter(schema.child(step))),
            None => (nodes.clone(), vec![schema]),
        };
        let is_in_union = self.place.origins().any(|origin| UNIONS.contains(&origin.keyword));
        let may_be_undeclared = self.role == Role::Arguments && self.floor != Floor::Compatible;
        let mut found =
            (if self.floor == Floor::Breaking { Verdict::Breaking } else { Verdict::Unknown }, None);
        let mut visit = |value: Value| {
            let fits_here = all(&mut varied.iter().map(|node| node.accepts(&value)));
            if fits_here == Some(false) || !self.is_to_blame(&against, &value) {
                return false;
            }
            let Some(whole) = self.embed(sampler, &nodes, value) else { return false };
            let (from, to) = (self.roots.node(narrow), self.roots.node(wide));
            let fitted = from.accepts(&whole).filter(|_| !budget.is_spent());
            let is_counterexample = fitted != Some(false)
                && undeclared(from, self.role, &whole).is_none()
                && (self.role == Role::Result || whole.is_object())
                && (to.accepts(&whole) == Some(false)
                    || (may_be_undeclared && undeclared(to, self.role, &whole).is_some()))
                && !budget.is_spent();
            if is_counterexample && fitted == Some(true) {
                found = (Verdict::Breaking, Some(whole));
            } else if is_counterexample
                && !is_in_union
                && (fits_here.is_some() || matches!(self.keyword, Some("required" | "type")))
            {
                // The change is shown, but some other part has a `pattern` for which we have no value.
                found.0 = Verdict::Breaking;
            }
            found.1.is_some()
        };
        // Shallow values first, so that one deep property does not use up the budget.
        (1..=LEVELS).any(|levels| sampler.each(&varied, &against, levels, &mut visit));
        found
    }

    /// Whether it is this change that rejects `value`.
    fn is_to_blame(&self, against: &[Node<'a>], value: &Value) -> bool {
        self.floor != Floor::Compatible
            || against.iter().any(|schema| {
                match self.keyword.filter(|_| self.step.is_none() && self.branch.is_none()) {
                    Some(keyword) => affected_by(keyword)
                        .iter()
                        .any(|name| schema.keyword_accepts(name, value) == Some(false)),
                    None => schema.accepts(value) == Some(false),
                }
            })
    }

    /// Whole arguments, or a whole result, with `value` at this change's place.
    fn embed(&self, sampler: Sampler<'a>, nodes: &[Node<'a>], mut value: Value) -> Option<Value> {
        if let Some(step) = self.step {
            value = sampler.around(nodes, step, &value)?;
        }
        for origin in self.place.origins() {
            if let Some(step) = origin.step {
                value = sampler.around(&origin.parent.nodes(self.role.narrow_and_wide().0), step, &value)?;
            }
        }
        Some(value)
    }
}
