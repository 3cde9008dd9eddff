//! A pair of subschemas that correspond, and the way to them from the roots.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::Role;
use super::case::Case;
use super::keyword::UNIONS;
use super::node::{Id, Node, Step};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Approved,
    Live,
}

pub(super) struct Place<'a> {
    pub approved: Node<'a>,
    pub live: Node<'a>,
    pub origin: Option<Origin<'a>>,
    pub depth: usize,
    /// The properties of this value that were paired although they are in different parts of an `allOf`.
    moved: RefCell<HashSet<Id>>,
}

#[derive(Clone)]
pub(super) struct Origin<'a> {
    pub parent: Rc<Place<'a>>,
    /// The parent's keyword that holds the pair.
    pub keyword: &'a str,
    /// `None` if the pair applies to the same value as its parent, as under `anyOf`.
    pub step: Option<Step<'a>>,
}

impl Role {
    /// The side whose values must fit the other, and that other.
    pub(super) fn narrow_and_wide(self) -> (Side, Side) {
        match self {
            Role::Arguments => (Side::Approved, Side::Live),
            Role::Result => (Side::Live, Side::Approved),
        }
    }
}

impl<'a> Place<'a> {
    pub(super) fn new(approved: Node<'a>, live: Node<'a>, origin: Option<Origin<'a>>) -> Rc<Self> {
        let depth = origin.as_ref().map_or(0, |origin| origin.parent.depth + 1);
        Rc::new(Place { approved, live, origin, depth, moved: RefCell::default() })
    }

    pub(super) fn node(&self, side: Side) -> Node<'a> {
        if side == Side::Approved { self.approved } else { self.live }
    }

    /// Each step back to the root, the nearest first.
    pub(super) fn origins(&self) -> impl Iterator<Item = &Origin<'a>> {
        std::iter::successors(self.origin.as_ref(), |origin| origin.parent.origin.as_ref())
    }

    /// This place, and those around it that apply to the same value.
    fn with_surrounding(&self) -> impl Iterator<Item = &Place<'a>> {
        let around = self.origins().take_while(|origin| origin.step.is_none());
        std::iter::once(self).chain(around.map(|origin| &*origin.parent))
    }

    /// The schemas on one side that apply to this place's value: its own, and those around it.
    pub(super) fn nodes(&self, side: Side) -> Vec<Node<'a>> {
        self.with_surrounding().map(|place| place.node(side)).collect()
    }

    /// The schemas around it that may declare keys of its value. A shared definition is compared once
    /// for each context, because a property that it lost may be declared beside one use and not another.
    pub(super) fn context(&self) -> BTreeSet<Id> {
        let around = self.with_surrounding().skip(1).flat_map(|place| [place.approved, place.live]);
        let is_only_union =
            |node: &Node<'_>| node.only_constraint().is_some_and(|name| UNIONS.contains(&name));
        around.filter(|node| !is_only_union(node)).map(Node::id).collect()
    }

    /// Notes that two properties were paired here, and so for each schema of which this is an `allOf` part.
    pub(super) fn note_moved(&self, properties: [Node<'_>; 2]) {
        let around = self.origins().take_while(|origin| matches!(origin.keyword, "allOf" | "$ref"));
        for place in std::iter::once(self).chain(around.map(|origin| &*origin.parent)) {
            place.moved.borrow_mut().extend(properties.map(Node::id));
        }
    }

    /// Whether `property` has been paired for every value that this place applies to.
    pub(super) fn has_moved(&self, property: Node<'_>) -> bool {
        self.with_surrounding().any(|place| place.moved.borrow().contains(&property.id()))
    }

    /// Whether its value is the whole of the arguments, or of the result.
    pub(super) fn is_top_level(&self) -> bool {
        self.origins().all(|origin| origin.step.is_none())
    }

    /// Whether the closed reading of the arguments, on one side, allows an object with undeclared keys here.
    pub(super) fn allows_other_keys(&self, side: Side) -> bool {
        self.values(side, Role::Arguments).allows_other_keys()
    }

    /// The values that one side allows here, as far as the schemas around this one tell.
    pub(super) fn values(&self, side: Side, role: Role) -> Case<'a> {
        Case::closed(&self.nodes(side), role == Role::Arguments && self.is_top_level())
    }

    /// Whether it tests a value, as under `if`, and so declares no argument.
    pub(super) fn is_test(&self) -> bool {
        self.origins().any(|origin| is_test(origin.keyword))
    }

    /// The outermost keyword around it whose subschema need not hold for a valid value, such as `not` or
    /// `then`. A change is judged there, since it means nothing by itself.
    pub(super) fn indirect_origin(&self) -> Option<&Origin<'a>> {
        let is_direct = |keyword| {
            matches!(
                keyword,
                "properties" | "additionalProperties" | "items" | "prefixItems" | "additionalItems"
            ) || matches!(keyword, "$ref" | "allOf" | "anyOf" | "oneOf")
        };
        self.origins().filter(|origin| !is_direct(origin.keyword)).last()
    }
}

pub(super) fn is_test(keyword: &str) -> bool {
    matches!(keyword, "not" | "if" | "contains" | "propertyNames")
}
