//! Compares two JSON Schemas, in three stages that each have a budget.
//!
//! 1. `align` pairs the subschemas. It reports the annotations that differ, and collects the other changes.
//! 2. `prove` tries to show that every value of one whole schema fits the other. Nothing else can make
//!    a changed schema compatible.
//! 3. If that fails, `judge` finds the changes that are to blame, and searches for an example of each.

mod align;
mod annotations;
mod case;
mod change;
mod closed;
mod contents;
mod document;
mod evaluate;
mod format;
mod judge;
mod keyword;
mod limits;
mod members;
mod node;
mod place;
mod prove;
mod sample;
mod value;

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;

use super::budget::Budget;
use super::report::{Location, Outcome, Report};
use super::{Role, Verdict};
use align::Aligner;
use change::{Change, Floor};
pub(crate) use closed::undeclared_key;
use document::{Dialect, Document};
use judge::Judge;
use keyword::{FORMATS, ONLY_IN_2020, ONLY_IN_DRAFT_7};
use place::Place;
use prove::Prover;

pub(super) fn compare(role: Role, at: &Location, approved: &Value, live: &Value, report: &mut Report) {
    let steps = Budget::steps_for(approved, live);
    let budget = Budget::new(steps);
    let documents = [approved, live].map(|root| Document::new(root, &budget));
    let roots = Place::new(documents[0].root(), documents[1].root(), None);

    let Aligner { is_supported, mut changes, one_ofs, .. } = Aligner::run(role, &roots, at, report);
    changes.iter_mut().for_each(|change| change.inspect_unpaired(role));
    if is_supported {
        annotations::unused_definitions(at, roots.approved, roots.live, report);
    }
    if dialect_matters(&documents, is_supported) {
        changes.push(Change { rule: "dialect-changed", ..Change::of(&roots, "$schema") });
    }
    if budget.is_spent() {
        report.add(at, (Some(approved), Some(live)), "over-budget", Verdict::Unknown);
    } else if !is_supported {
        for change in changes {
            let (rule, verdict) = match change.floor {
                Floor::Breaking => (change.rule, Verdict::Breaking),
                _ => ("unsupported-schema", Verdict::Unknown),
            };
            add(report, at, &change, rule, (verdict, None));
        }
    } else if !changes.is_empty() {
        judge_all(role, at, &roots, &changes, &one_ofs, steps, report);
    }
}

fn dialect_matters([approved, live]: &[Document<'_>; 2], is_supported: bool) -> bool {
    let depends_on_dialect = |document: &Document<'_>| {
        document.has_tuple_items()
            || [&FORMATS[..], &ONLY_IN_2020, &ONLY_IN_DRAFT_7].iter().any(|k| document.uses(k))
    };
    match (approved.dialect, live.dialect) {
        (Dialect::Other, Dialect::Other) => approved.dialect_uri() != live.dialect_uri(),
        (before, after) => {
            before != after && (!is_supported || depends_on_dialect(approved) || depends_on_dialect(live))
        }
    }
}

fn judge_all<'a>(
    role: Role,
    at: &Location,
    roots: &Rc<Place<'a>>,
    changes: &[Change<'a>],
    one_ofs: &[Rc<Place<'a>>],
    steps: usize,
    report: &mut Report,
) {
    let (budget, (narrow, wide)) = (roots.live.budget(), role.narrow_and_wide());
    budget.reset(steps);
    let is_proven =
        Prover::new(budget).fits(&roots.values(narrow, role), roots.node(wide)) && !budget.is_spent();
    let unproven = if budget.is_spent() { "over-budget" } else { "not-proven" };

    let mut left = steps;
    // One change may use half of what is left, so that a vain search does not starve the others.
    let mut judge = |change: &Change<'a>| {
        let share = left / 2;
        budget.reset(share);
        let judge = Judge::new(role, roots, change);
        let is_harmless = change.floor == Floor::Compatible && (is_proven || judge.is_harmless());
        let outcome = if is_harmless { (Verdict::Compatible, None) } else { judge.search() };
        left -= share - budget.left();
        outcome
    };
    let (mut is_explained, mut reported) = (is_proven, HashSet::new());
    for change in changes {
        let outcome = judge(change);
        is_explained |= outcome.0 >= Verdict::Unknown;
        let (rule, outcome) = match change.sensitive_rule {
            Some(rule) if outcome.0 == Verdict::Compatible => (rule, (Verdict::Sensitive, None)),
            _ => (change.rule, outcome),
        };
        // A shared definition may have been compared in several contexts.
        let schemas = [change.place.approved.id(), change.place.live.id()];
        if reported.insert((schemas, change.keyword, &change.member, rule, outcome.0)) {
            add(report, at, change, rule, outcome);
        }
    }
    if is_explained {
        return;
    }
    // Each change is harmless by itself, so the fault is in how they combine with the rest.
    for place in one_ofs.iter().rev() {
        let change = Change { rule: "alternatives-overlap", ..Change::of(place, "oneOf") };
        if let outcome @ (Verdict::Breaking, _) = judge(&change) {
            return add(report, at, &change, change.rule, outcome);
        }
    }
    let change = Change { floor: Floor::Unknown, ..Change::whole(roots, unproven) };
    let outcome = judge(&change);
    add(
        report,
        at,
        &change,
        if outcome.0 == Verdict::Breaking { "composition-changed" } else { unproven },
        outcome,
    );
}

fn add(report: &mut Report, base: &Location, change: &Change<'_>, rule: &'static str, outcome: Outcome) {
    // A location can be long, so it is not worked out in vain.
    if !report.is_full() {
        report.add_with_example(&change.location(base), change.sides, rule, outcome);
    }
}
