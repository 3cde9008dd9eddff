//! Proves that every value of a [`Case`] fits a schema. `false` always means "not proven".

use std::collections::HashSet;

use super::super::budget::Budget;
use super::case::Case;
use super::keyword::{UNIONS, constraint};
use super::limits;
use super::node::{Id, Node, Step, common_types, conjuncts};
use super::value::OBJECT;

/// How many levels of properties are searched for one that tells two objects apart.
const DISJOINT_LEVELS: usize = 2;

pub(super) struct Prover<'a> {
    budget: &'a Budget,
    /// Claims about child values that are proven, or are being proven.
    assumed: HashSet<Vec<Id>>,
    /// The same, oldest first.
    order: Vec<Vec<Id>>,
    failed: HashSet<Vec<Id>>,
}

impl<'a> Prover<'a> {
    /// It must not be used again once the budget has been spent: it may remember unfinished work.
    pub(super) fn new(budget: &'a Budget) -> Self {
        Prover { budget, assumed: HashSet::new(), order: Vec::new(), failed: HashSet::new() }
    }

    pub(super) fn fits(&mut self, case: &Case<'a>, schema: Node<'a>) -> bool {
        let Some(_level) = self.budget.enter() else { return false };
        if case.types == 0 {
            return true;
        }
        if *schema.value == false {
            return self.by_cases(case, &mut |_, case| case.every_value(&|_| false));
        }
        schema.keywords().all(|(name, _)| self.fits_keyword(case, schema, name)) && !self.budget.is_spent()
    }

    /// As [`fits`](Self::fits), for a value within the one at hand. Recursive schemas are proven by
    /// induction: while a claim is being proven, it may be assumed for the values further in.
    pub(super) fn child_fits(&mut self, case: &Case<'a>, schema: Node<'a>) -> bool {
        let mut claim = case.key();
        claim.push(schema.id());
        if case.types == 0 || self.assumed.contains(&claim) {
            return true;
        }
        if self.failed.contains(&claim) {
            return false;
        }
        let earlier = self.order.len();
        self.assumed.insert(claim.clone());
        self.order.push(claim.clone());
        let fits = self.fits(case, schema);
        if !fits {
            // What was proven since may rest on this claim.
            self.order.drain(earlier..).for_each(|claim| _ = self.assumed.remove(&claim));
            self.failed.insert(claim);
        }
        fits
    }

    /// Whether every value that `narrow` accepts fits `wide`, without the closed reading.
    pub(super) fn implies(&mut self, narrow: Node<'a>, wide: Node<'a>) -> bool {
        self.fits(&Case::open(&[narrow]), wide)
    }

    /// Tries `goal` on the case, and then on each of its parts.
    fn by_cases(&mut self, case: &Case<'a>, goal: &mut dyn FnMut(&mut Self, &Case<'a>) -> bool) -> bool {
        let Some(_level) = self.budget.enter() else { return false };
        self.budget.spend(case.size());
        case.types == 0
            || goal(self, case)
            || case.split().is_some_and(|parts| parts.iter().all(|part| self.by_cases(part, goal)))
    }

    /// Whether every value passes one keyword of `schema`. It does if the keyword is absent.
    pub(super) fn fits_keyword(&mut self, case: &Case<'a>, schema: Node<'a>, name: &str) -> bool {
        let Some(known) = constraint(name).filter(|_| schema.has(name)) else { return true };
        match name {
            "$ref" => return schema.target().is_some_and(|target| self.fits(case, target)),
            "allOf" => return schema.schemas(name).into_iter().all(|part| self.fits(case, part)),
            _ => {}
        }
        let narrowed = (case.types & !known.applies_to != 0).then(|| case.of_types(known.applies_to));
        self.by_cases(narrowed.as_ref().unwrap_or(case), &mut |prover, case| {
            prover.follows(case, schema, name)
                || case.every_value(&|value| schema.keyword_accepts(name, value) == Some(true))
        })
    }

    /// Whether a keyword follows from the case as it is, without splitting it.
    fn follows(&mut self, case: &Case<'a>, schema: Node<'a>, name: &str) -> bool {
        let Some(own) = schema.schema(name) else { return true };
        match name {
            "type" => case.types & !schema.types() == 0,
            "enum" | "const" => false,
            "if" | "minContains" | "maxContains" => true,
            "anyOf" => (schema.schemas(name).into_iter())
                .any(|branch| !case.rules_out(branch) && self.fits(case, branch)),
            "oneOf" => self.fits_exactly_one(case, &schema.schemas(name)),
            "not" => {
                let mut negated = case.nodes.iter().filter_map(|node| node.schema(name));
                negated.any(|negated| self.implies(own, negated)) || self.is_disjoint(case, own)
            }
            "then" | "else" => schema.schema("if").is_none_or(|condition| {
                self.fits(case, own) || self.fits_conditionally(case, condition, name, own)
            }),
            _ => limits::follows(case, schema, name).unwrap_or_else(|| self.contents_fit(case, schema, name)),
        }
    }

    fn fits_exactly_one(&mut self, case: &Case<'a>, branches: &[Node<'a>]) -> bool {
        let possible: Vec<_> = branches.iter().copied().filter(|branch| !case.rules_out(*branch)).collect();
        let fitting = possible.iter().position(|branch| self.fits(case, *branch));
        let is_the_only = fitting.is_some_and(|fitting| {
            possible.iter().enumerate().all(|(at, other)| at == fitting || self.is_disjoint(case, *other))
        });
        // Branches that overlap are no obstacle if each takes the same values as before.
        is_the_only
            || case.nodes.iter().map(|node| node.schemas("oneOf")).any(|known| {
                known.len() == branches.len()
                    && known
                        .iter()
                        .zip(branches)
                        .all(|(a, b)| self.fits(&case.and(&[*a]), *b) && self.implies(*b, *a))
            })
    }

    /// `name` is `then` or `else`, and `schema` is its value.
    fn fits_conditionally(
        &mut self,
        case: &Case<'a>,
        condition: Node<'a>,
        name: &str,
        schema: Node<'a>,
    ) -> bool {
        let is_then = name == "then";
        let never_applies =
            if is_then { self.is_disjoint(case, condition) } else { self.fits(case, condition) };
        never_applies
            || case.nodes.iter().filter_map(|node| node.schema("if").zip(node.schema(name))).any(
                |(known, holds)| {
                    let (narrow, wide) = if is_then { (condition, known) } else { (known, condition) };
                    self.implies(narrow, wide) && self.fits(&case.and(&[holds]), schema)
                },
            )
    }

    /// Whether no value of the case fits `schema`.
    pub(super) fn is_disjoint(&mut self, case: &Case<'a>, schema: Node<'a>) -> bool {
        self.is_disjoint_within(case, schema, DISJOINT_LEVELS) && !self.budget.is_spent()
    }

    fn is_disjoint_within(&mut self, case: &Case<'a>, schema: Node<'a>, levels: usize) -> bool {
        let nodes = conjuncts(&[schema]);
        self.by_cases(&case.of_types(common_types(&nodes)), &mut |prover, case| {
            case.every_value(&|value| schema.accepts(value) == Some(false))
                || nodes.iter().any(|node| prover.contradicts(case, *node, levels))
        })
    }

    fn contradicts(&mut self, case: &Case<'a>, node: Node<'a>, levels: usize) -> bool {
        if node.values().is_some_and(|values| values.iter().all(|value| case.excludes(value)))
            || node.schema("not").is_some_and(|negated| self.fits(case, negated))
            || UNIONS.iter().filter(|union| node.has(union)).any(|union| {
                node.schemas(union).into_iter().all(|branch| self.is_disjoint_within(case, branch, levels))
            })
        {
            return true;
        }
        if case.types != OBJECT || levels == 0 {
            return false;
        }
        let contents = case.contents(OBJECT);
        node.required().chain(case.required().keys().copied()).map(Step::Key).any(|step| {
            let child = contents.at(step);
            child.types == 0
                || node.child(step).is_some_and(|schema| self.is_disjoint_within(&child, schema, levels - 1))
        })
    }
}
