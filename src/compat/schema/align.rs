//! Pairs the subschemas of two documents, and finds each place where they differ.
//!
//! Nothing here decides that a change is compatible. What this must get right is to overlook nothing.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::rc::Rc;

use serde_json::Value;

use super::super::budget::{Budget, MAX_DEPTH, size};
use super::super::report::{Location, MAX_DIFFERENCES, Report, Sides, fields};
use super::change::{Change, Floor};
use super::keyword::{Form, UNIONS, constraint, is_default, is_empty_schema, is_schema, is_well_formed};
use super::node::{Id, Node, Step};
use super::place::{Origin, Place, Side};
use super::value::{OBJECT, fingerprint, named_types, strings};
use super::{Role, closed};

pub(super) struct Aligner<'a, 'r> {
    pub role: Role,
    pub budget: &'a Budget,
    /// If not, references are compared as text and lists by position.
    pub is_supported: bool,
    pub base: &'r Location,
    pub report: &'r mut Report,
    pub changes: Vec<Change<'a>>,
    /// Where both sides have a `oneOf`, whose branches may have come to overlap.
    pub one_ofs: Vec<Rc<Place<'a>>>,
    /// The annotations that have been reported: the approved schema, and both values.
    pub reported: HashSet<(Id, Option<Id>, Option<Id>)>,
    pending: VecDeque<(Node<'a>, Node<'a>, Option<Origin<'a>>)>,
    compared: HashSet<(Id, Id, bool, BTreeSet<Id>)>,
    /// With `unevaluatedItems`, `items: {}` does not mean the same as no `items`. Likewise for properties.
    may_track_evaluation: bool,
}

impl<'a, 'r> Aligner<'a, 'r> {
    /// Reports the annotations that differ, and collects the other changes.
    pub(super) fn run(role: Role, roots: &Place<'a>, base: &'r Location, report: &'r mut Report) -> Self {
        let documents = [roots.approved.document, roots.live.document];
        let is_supported = documents.iter().all(|document| document.is_supported());
        let mut aligner = Aligner {
            role,
            budget: roots.approved.budget(),
            is_supported,
            base,
            report,
            changes: Vec::new(),
            one_ofs: Vec::new(),
            reported: HashSet::new(),
            pending: [(roots.approved, roots.live, None)].into(),
            compared: HashSet::new(),
            may_track_evaluation: !is_supported
                || documents
                    .iter()
                    .any(|document| document.uses(&["unevaluatedItems", "unevaluatedProperties"])),
        };
        // Breadth first, so that a definition is first met by the shortest way, for the smallest example.
        while let Some((approved, live, origin)) = aligner.pending.pop_front() {
            let depth = origin.as_ref().map_or(0, |origin| origin.parent.depth);
            if !aligner.budget.spend(1 + depth)
                || depth >= MAX_DEPTH
                || aligner.changes.len() > MAX_DIFFERENCES
            {
                aligner.budget.reset(0);
                break;
            }
            aligner.pair(approved, live, origin);
        }
        aligner
    }

    pub(super) fn queue(
        &mut self,
        parent: &Rc<Place<'a>>,
        keyword: &'a str,
        step: Option<Step<'a>>,
        pair: [Node<'a>; 2],
    ) {
        self.pending.push_back((pair[0], pair[1], Some(Origin { parent: parent.clone(), keyword, step })));
    }

    pub(super) fn are_equal(&self, sides: Sides<'_>) -> bool {
        match sides {
            (Some(before), Some(after)) => self.budget.equal(before, after),
            (before, after) => before.is_none() && after.is_none(),
        }
    }

    fn pair(&mut self, approved: Node<'a>, live: Node<'a>, origin: Option<Origin<'a>>) {
        let mut chains =
            [approved, live].map(|node| if self.is_supported { node.unwrapped() } else { vec![node] });
        let innermost = |chains: &[Vec<Node<'a>>; 2], origin| {
            Place::new(chains[0][chains[0].len() - 1], chains[1][chains[1].len() - 1], origin)
        };
        let mut place = innermost(&chains, origin);
        let is_new =
            self.compared.insert((place.approved.id(), place.live.id(), place.is_test(), place.context()));
        if let Some((side, keyword, branch)) = self.branch_like_other_side(&place, is_new) {
            chains[usize::from(side == Side::Live)].extend(branch.unwrapped());
            place = innermost(&chains, Some(Origin { parent: place, keyword, step: None }));
        }
        self.annotations(&chains[0], &chains[1]);
        if is_new {
            self.constraints(&place);
        }
    }

    fn constraints(&mut self, place: &Rc<Place<'a>>) {
        let (approved, live) = (place.approved, place.live);
        let have_keywords = [approved, live].iter().all(|node| is_schema(node.value) && *node.value != false);
        if !have_keywords {
            if !self.are_equal((Some(approved.value), Some(live.value))) {
                self.changes
                    .push(Change::whole(place, "type-changed").unpaired([vec![approved], vec![live]]));
            }
            return;
        }
        let only_union = |node: Node<'a>| match UNIONS.map(|union| node.has(union)) {
            [true, false] => Some("anyOf"),
            [false, true] => Some("oneOf"),
            _ => None,
        };
        let swapped = only_union(approved).zip(only_union(live)).filter(|(a, b)| self.is_supported && a != b);
        if let Some((before, after)) = swapped {
            self.changes
                .push(Change { sides: (approved.get(before), live.get(after)), ..Change::of(place, after) });
            self.branches(place, [before, after]);
        }
        for (name, sides) in fields(approved.value, live.value) {
            if !self.budget.spend(1) {
                return;
            }
            let is_done = self.is_annotation(name)
                || (name == "$schema" && place.origin.is_none())
                || (swapped.is_some() && UNIONS.contains(&name));
            if !is_done {
                self.keyword(place, name, sides);
            }
        }
        self.closing(place);
    }

    fn keyword(&mut self, place: &Rc<Place<'a>>, name: &'a str, sides: Sides<'a>) {
        let (approved, live) = (place.approved, place.live);
        let form = match (constraint(name), name) {
            (Some(known), _) => known.form,
            // What is used of these is reached through `$ref`.
            _ if self.is_supported => return,
            (None, "$defs" | "definitions") => Form::SchemaMap,
            (None, _) => Form::Anything,
        };
        let values = || sides.0.into_iter().chain(sides.1);
        let is_well_formed = self.is_supported
            || (values()
                .all(|value| is_well_formed(name, value) && (form != Form::SchemaMap || value.is_object())));
        let on_both = values().count() == 2;
        match form {
            _ if !is_well_formed => self.literal(place, name, sides),
            _ if name == "properties" => self.properties(place),
            _ if name == "$ref" && on_both && self.is_supported => {
                approved
                    .target()
                    .zip(live.target())
                    .into_iter()
                    .for_each(|pair| self.queue(place, name, None, pair.into()));
            }
            Form::SchemaList if on_both && name != "prefixItems" && self.is_supported => {
                self.branches(place, [name; 2])
            }
            Form::Schema | Form::SchemaList | Form::Items if on_both => self.by_position(place, name, sides),
            Form::SchemaMap | Form::Dependencies if on_both => self.by_name(place, name),
            _ if self.mean_the_same(place, name, sides) => {}
            _ => self.literal(place, name, sides),
        }
    }

    /// Records a keyword as changed unless its text is the same.
    fn literal(&mut self, place: &Rc<Place<'a>>, name: &'a str, sides: Sides<'a>) {
        if self.are_equal(sides) {
            return;
        }
        let mut change =
            Change::of(place, name).unpaired([place.approved.schemas(name), place.live.schemas(name)]);
        if name == "required" && self.role == Role::Arguments && !place.is_test() {
            let before: BTreeSet<_> = place.approved.required().collect();
            let is_stricter = place.live.required().any(|key| !before.contains(key));
            change.rule = if is_stricter { "argument-required" } else { "argument-optional" };
            // Only `required` may have declared a key.
            let live = place.values(Side::Live, self.role);
            let mut without_schema =
                before.iter().filter(|key| place.approved.member("properties", key).is_none());
            if !is_stricter
                && live.types & OBJECT != 0
                && without_schema.any(|key| !live.allows_key(Step::Key(key)))
            {
                (change.rule, change.floor) = ("argument-removed", Floor::Unknown);
            }
        }
        self.changes.push(change);
    }

    fn mean_the_same(&self, place: &Place<'a>, name: &str, sides: Sides<'a>) -> bool {
        let nodes = [place.approved, place.live];
        let values = || sides.0.into_iter().chain(sides.1);
        if !self.budget.spend(values().map(size).sum()) || sides.0 == sides.1 {
            return true;
        }
        match name {
            "type" => sides.0.and_then(named_types) == sides.1.and_then(named_types),
            "required" => strings(sides.0).collect::<BTreeSet<_>>() == strings(sides.1).collect(),
            "enum" | "const" if self.is_supported => {
                let set =
                    |node: Node<'_>| Some(node.values()?.iter().map(fingerprint).collect::<BTreeSet<_>>());
                !nodes.iter().any(|node| node.has("enum") && node.has("const"))
                    && set(nodes[0]) == set(nodes[1])
            }
            "items" => !self.may_track_evaluation && values().all(is_empty_schema),
            // An object that is open anyway, such as `{"type": "object"}` below the top level.
            "additionalProperties" => {
                values().all(is_empty_schema)
                    && !self.may_track_evaluation
                    && [Side::Approved, Side::Live].into_iter().all(|side| place.allows_other_keys(side))
            }
            _ => values().all(|value| is_default(name, value)),
        }
    }

    fn by_position(&mut self, place: &Rc<Place<'a>>, name: &'a str, sides: Sides<'a>) {
        let (before, after) = (place.approved.schemas(name), place.live.schemas(name));
        let is_list = |value: Option<&Value>| value.is_some_and(Value::is_array);
        if is_list(sides.0) != is_list(sides.1) {
            return self.literal(place, name, sides);
        }
        let paired = before.len().min(after.len());
        if before.len() != after.len() {
            self.changes
                .push(Change::of(place, name).unpaired([before[paired..].into(), after[paired..].into()]));
        }
        for index in 0..paired {
            let step = match name {
                "items" | "prefixItems" if is_list(sides.0) => Some(Step::Index(index)),
                "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
                    Some(Step::Index(place.node(self.role.narrow_and_wide().0).items().0.len()))
                }
                "additionalProperties" | "unevaluatedProperties" | "propertyNames" => Some(Step::OtherKey),
                _ => None,
            };
            self.queue(place, name, step, [before[index], after[index]]);
        }
    }

    fn by_name(&mut self, place: &Rc<Place<'a>>, name: &'a str) {
        for (key, sides) in fields(&place.approved.value[name], &place.live.value[name]) {
            let schemas = [(place.approved, sides.0), (place.live, sides.1)]
                .map(|(node, value)| value.filter(|value| is_schema(value)).map(|value| node.at(value)));
            let are_same_names = || {
                let set = |list| place.live.names_in(list).collect::<BTreeSet<_>>();
                name.starts_with("depend")
                    && sides.0.is_some_and(Value::is_array)
                    && sides.1.is_some_and(Value::is_array)
                    && set(sides.0) == set(sides.1)
            };
            if !self.budget.spend(1) {
                return;
            } else if let [Some(before), Some(after)] = schemas {
                let is_in_place = matches!(name, "dependencies" | "dependentSchemas");
                self.queue(place, name, (!is_in_place).then_some(Step::OtherKey), [before, after]);
            } else if !self.are_equal(sides) && !are_same_names() {
                let change = Change::of(place, name).member(key, sides);
                self.changes.push(change.unpaired(schemas.map(Vec::from_iter)));
            }
        }
    }

    /// Records that arguments which were open are now read as closed. Standard validation does not show that.
    fn closing(&mut self, place: &Rc<Place<'a>>) {
        let reading = |node| (closed::has_properties(node), closed::allows_other_keys(node));
        if self.role == Role::Result || reading(place.approved) == reading(place.live) || place.is_test() {
            return;
        }
        let is_rejected_anyway = place.live.value["additionalProperties"] == false;
        if !is_rejected_anyway
            && place.allows_other_keys(Side::Approved)
            && !place.allows_other_keys(Side::Live)
        {
            let name = if place.approved.has("additionalProperties") {
                "additionalProperties"
            } else {
                "properties"
            };
            self.changes.retain(|change| !(Rc::ptr_eq(&change.place, place) && change.is_whole_of(name)));
            let change =
                Change { rule: "arguments-closed", floor: Floor::Unknown, ..Change::of(place, name) };
            self.changes.push(Change { step: Some(Step::OtherKey), ..change });
        }
    }
}
