//! Pairs the properties of two objects, and the branches of two unions.

use std::collections::HashMap;
use std::rc::Rc;

use super::super::budget::size;
use super::super::report::fields;
use super::Role;
use super::align::Aligner;
use super::case::Case;
use super::change::{Change, Floor, USABLE_ARGUMENT};
use super::keyword::UNIONS;
use super::node::{Node, Step, conjuncts};
use super::place::{Place, Side};
use super::prove::Prover;
use super::value::fingerprint;

impl<'a> Aligner<'a, '_> {
    pub(super) fn properties(&mut self, place: &Rc<Place<'a>>) {
        const NAME: &str = "properties";
        for (key, sides) in fields(&place.approved.value[NAME], &place.live.value[NAME]) {
            let step = Some(Step::Key(key));
            let own = [place.approved, place.live].map(|node| node.member(NAME, key));
            if self.budget.is_spent() {
                return;
            } else if let [Some(before), Some(after)] = own {
                self.queue(place, NAME, step, [before, after]);
                continue;
            }
            let mut change = Change { step, ..Change::of(place, NAME).member(key, sides) };
            let elsewhere =
                |side| conjuncts(&place.nodes(side)).iter().find_map(|node| node.member(NAME, key));
            let found =
                [own[0].or_else(|| elsewhere(Side::Approved)), own[1].or_else(|| elsewhere(Side::Live))];
            match (found, self.role) {
                _ if place.is_test() => change = change.unpaired(own.map(Vec::from_iter)),
                ([Some(before), Some(after)], _) => {
                    place.note_moved([before, after]);
                    self.queue(place, NAME, step, [before, after]);
                }
                // `false` forbade the key, so it was no argument.
                ([Some(before), _], Role::Arguments) if *before.value == false => {}
                ([Some(_), _], Role::Arguments) => {
                    (change.rule, change.floor) = ("argument-removed", Floor::Breaking)
                }
                ([None, _], Role::Arguments) => {
                    change.rule = "argument-added";
                    // Its `default` or its header matters only if an approved call can have this key.
                    if place.values(Side::Approved, self.role).allows_key(Step::Key(key)) {
                        change = change.unpaired(own.map(Vec::from_iter));
                        let approved = conjuncts(&place.nodes(Side::Approved));
                        let is_declared = approved.iter().any(|node| node.required().any(|name| name == key));
                        if !is_declared && place.allows_other_keys(Side::Approved) {
                            change.sensitive_rule = Some(USABLE_ARGUMENT);
                        }
                    }
                }
                ([Some(_), _], Role::Result) => change.rule = "result-property-removed",
                ([None, _], Role::Result) => change.rule = "result-property-added",
            }
            self.changes.push(change);
        }
    }

    /// Pairs the branches of an `allOf`, `anyOf` or `oneOf` in any order. `names` has each side's keyword.
    pub(super) fn branches(&mut self, place: &Rc<Place<'a>>, names: [&'a str; 2]) {
        if names.contains(&"oneOf") {
            self.one_ofs.push(place.clone());
        }
        let (before, after) = (place.approved.schemas(names[0]), place.live.schemas(names[1]));
        let text = |branch: &Node<'a>| {
            let inner = branch.unwrapped().pop().unwrap_or(*branch).value;
            (!self.budget.is_spent() && self.budget.spend(size(inner))).then(|| fingerprint(inner))
        };
        let mut by_text = HashMap::<_, Vec<usize>>::new();
        after
            .iter()
            .enumerate()
            .rev()
            .for_each(|(at, branch)| by_text.entry(text(branch)).or_default().push(at));
        let partners: Vec<_> = before.iter().map(|branch| by_text.get_mut(&text(branch))?.pop()).collect();
        let mut free: Vec<_> = by_text.into_values().flatten().collect();
        free.sort_unstable();
        for (index, (branch, partner)) in before.iter().zip(partners).enumerate() {
            let partner = partner.or_else(|| {
                let candidates: Vec<_> = free.iter().map(|at| after[*at]).collect();
                Some(free.remove(most_alike(*branch, &candidates)?))
            });
            match partner {
                _ if self.budget.is_spent() => return,
                Some(at) => self.queue(place, names[0], None, [*branch, after[at]]),
                None => self.unpaired_branch(place, Side::Approved, names[0], index, *branch),
            }
        }
        free.into_iter().for_each(|at| self.unpaired_branch(place, Side::Live, names[1], at, after[at]));
    }

    /// If only one side is a union, as when an argument becomes nullable, finds the branch that
    /// corresponds to the other side. If `is_new`, the other branches are recorded as changes.
    pub(super) fn branch_like_other_side(
        &mut self,
        place: &Rc<Place<'a>>,
        is_new: bool,
    ) -> Option<(Side, &'a str, Node<'a>)> {
        let is_union = |node: Node<'_>| UNIONS.iter().any(|union| node.has(union));
        let (side, other) = match (is_union(place.approved), is_union(place.live)) {
            (true, false) => (Side::Approved, place.live),
            (false, true) => (Side::Live, place.approved),
            _ => return None,
        };
        let union = place.node(side);
        let keyword = union.only_constraint().filter(|_| self.is_supported)?;
        let branches = union.schemas(keyword);
        let alike = most_alike(other, &branches).filter(|_| branches.len() > 1)?;
        for (index, branch) in branches.iter().enumerate().filter(|(index, _)| is_new && *index != alike) {
            self.unpaired_branch(place, side, keyword, index, *branch);
        }
        Some((side, keyword, branches[alike]))
    }

    fn unpaired_branch(
        &mut self,
        place: &Rc<Place<'a>>,
        side: Side,
        name: &'a str,
        index: usize,
        branch: Node<'a>,
    ) {
        let is_added = side == Side::Live;
        let own = [(!is_added).then_some(branch), is_added.then_some(branch)];
        let sides = own.map(|branch| branch.map(|branch| branch.value)).into();
        let mut change = Change::of(place, name).member(&index.to_string(), sides);
        if name != "allOf" {
            change.rule = if is_added { "alternative-added" } else { "alternative-removed" };
            change.branch = Some((side, branch));
        }
        // What a branch says matters to the other side only if some value fits both.
        let others = Case::open(&[if is_added { place.approved } else { place.live }]);
        if name == "allOf" || !Prover::new(self.budget).is_disjoint(&others, branch) {
            change = change.unpaired(own.map(Vec::from_iter));
        }
        self.changes.push(change);
    }
}

/// The index of the candidate that is most likely a later or earlier form of `node`.
fn most_alike<'a>(node: Node<'a>, candidates: &[Node<'a>]) -> Option<usize> {
    let innermost = |node: Node<'a>| node.unwrapped().pop().unwrap_or(node);
    let (case, inner) = (Case::open(&[node]), innermost(node));
    let case = case.of_types(if inner.has("properties") && !inner.has("type") {
        super::value::OBJECT
    } else {
        case.types
    });
    let is_possible = |other: Node<'a>| {
        !case.rules_out(other) && !case.every_value(&|value| other.accepts(value) == Some(false))
    };
    let likeness = |other: Node<'a>| -> usize {
        let score =
            |own, theirs: Option<_>| theirs.map_or(0, |v| 1 + usize::from(node.budget().equal(own, v)));
        let keywords = inner.keywords().map(|(name, own)| score(own, other.get(name)));
        let properties = inner.members("properties");
        keywords
            .chain(properties.map(|(key, own)| score(own.value, other.value["properties"].get(key))))
            .sum()
    };
    let possible = candidates.iter().enumerate().rev().filter(|(_, other)| is_possible(**other));
    possible.max_by_key(|(_, other)| likeness(innermost(**other))).map(|(index, _)| index)
}
