//! A difference that may alter which values are valid, before it has a verdict.

use std::rc::Rc;

use super::super::report::{Location, Sides};
use super::Role;
use super::annotations::used_by;
use super::closed::allows_other_keys;
use super::keyword::{Keyword, constraint, is_default};
use super::node::{Node, Step};
use super::place::{Place, Side, is_test};

/// The rule for a new argument of an object that takes any key. The approved schema allows that key, so
/// the gate could not keep a call from using it.
pub(super) const USABLE_ARGUMENT: &str = "open-argument-added";

pub(super) struct Change<'a> {
    pub place: Rc<Place<'a>>,
    /// `None` if the schemas differ as a whole.
    pub keyword: Option<&'a str>,
    /// The key or index within the keyword's value, if only that differs.
    pub member: Option<String>,
    pub sides: Sides<'a>,
    pub rule: &'static str,
    pub floor: Floor,
    /// The only part of a value that it concerns.
    pub step: Option<Step<'a>>,
    /// The alternative that only one side has.
    pub branch: Option<(Side, Node<'a>)>,
    /// The approved and the live subschemas in it that have no counterpart.
    pub unpaired: [Vec<Node<'a>>; 2],
    /// The rule under which it is `sensitive`, even if all valid values stay valid.
    pub sensitive_rule: Option<&'static str>,
}

/// The mildest verdict that a change can get, even if all valid values stay valid.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Floor {
    Compatible,
    /// An argument may be gone.
    Unknown,
    /// An argument is gone.
    Breaking,
}

impl<'a> Change<'a> {
    pub(super) fn whole(place: &Rc<Place<'a>>, rule: &'static str) -> Self {
        Change {
            place: place.clone(),
            keyword: None,
            member: None,
            sides: (Some(place.approved.value), Some(place.live.value)),
            rule,
            floor: Floor::Compatible,
            step: None,
            branch: None,
            unpaired: Default::default(),
            sensitive_rule: None,
        }
    }

    pub(super) fn of(place: &Rc<Place<'a>>, keyword: &'a str) -> Self {
        let rule = constraint(keyword).map_or("not-proven", |known| known.rule);
        let sides = (place.approved.get(keyword), place.live.get(keyword));
        Change { keyword: Some(keyword), sides, ..Change::whole(place, rule) }
    }

    pub(super) fn member(self, key: &str, sides: Sides<'a>) -> Self {
        self.place.live.budget().spend(key.len() / super::super::budget::BYTES_PER_STEP);
        Change { member: Some(key.to_owned()), sides, ..self }
    }

    pub(super) fn unpaired(self, unpaired: [Vec<Node<'a>>; 2]) -> Self {
        Change { unpaired, ..self }
    }

    pub(super) fn is_whole_of(&self, keyword: &str) -> bool {
        self.keyword == Some(keyword) && self.member.is_none()
    }

    pub(super) fn location(&self, base: &Location) -> Location {
        let approved = self.place.approved;
        let keys = self.keyword.into_iter().chain(self.member.as_deref());
        keys.fold(approved.document.locate(base, approved.value), |at, key| at.join(key))
    }

    /// Searches the subschemas that have no counterpart for what a proof does not cover: defaults, unknown
    /// keywords and lost arguments. A property that has moved has been compared elsewhere.
    pub(super) fn inspect_unpaired(&mut self, role: Role) {
        let is_unpaired = |node: Node<'_>| !self.place.has_moved(node);
        for node in
            self.unpaired.iter().flatten().flat_map(|node| used_by(*node, &|_, node| is_unpaired(node)))
        {
            if node
                .keywords()
                .any(|(name, value)| Keyword::named(name) == Keyword::Other && !is_default(name, value))
            {
                self.sensitive_rule.get_or_insert("annotation-unmatched");
            }
        }
        if role == Role::Arguments && !self.place.is_test() && !self.keyword.is_some_and(is_test) {
            let follow = |name: &str, node| !is_test(name) && is_unpaired(node);
            let [approved, live] = self
                .unpaired
                .each_ref()
                .map(|nodes| -> Vec<_> { nodes.iter().flat_map(|node| used_by(*node, &follow)).collect() });
            let has_own_properties =
                |node: &Node<'_>| node.schemas("properties").into_iter().any(is_unpaired);
            let may_lose_keys =
                approved.iter().any(|node| has_own_properties(node) || allows_other_keys(*node));
            let declares_keys = live.iter().any(has_own_properties);
            let may_close = self.branch.is_none() && declares_keys;
            if may_lose_keys || may_close {
                self.floor = Floor::Unknown;
            } else if declares_keys && self.place.allows_other_keys(Side::Approved) {
                self.sensitive_rule = Some(USABLE_ARGUMENT);
            }
        }
    }
}
