//! What a proof knows of a value.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::closed::{Scope, rules_out};
use super::keyword::UNIONS;
use super::node::{Id, Node, Step, children, common_types, conjuncts};
use super::value::{ARRAY, BOOLEAN, NULL, OBJECT, Types, type_of};

static NULL_AND_BOOLEANS: [Value; 3] = [Value::Null, Value::Bool(false), Value::Bool(true)];

/// A set of values: those of `types` that fit all of `nodes` and keep to the closed reading.
#[derive(Clone)]
pub(super) struct Case<'a> {
    pub nodes: Vec<Node<'a>>,
    pub types: Types,
    /// Every schema from which the closed reading may start at this value. Empty if it is not assumed.
    declaring: Vec<Node<'a>>,
    is_arguments: bool,
    required: Rc<OnceCell<Required<'a>>>,
}

/// Each key that an object has, with the values that it may have if those are listed.
type Required<'a> = BTreeMap<&'a str, Option<&'a [Value]>>;

/// What is known of the contents of the objects, or of the arrays, in a case.
pub(super) struct Contents<'c, 'a> {
    case: &'c Case<'a>,
    scope: Scope<'a>,
    is_closed: bool,
}

impl<'a> Case<'a> {
    /// The values that fit all of `nodes` by standard validation.
    pub(super) fn open(nodes: &[Node<'a>]) -> Self {
        let nodes = conjuncts(nodes);
        let mut types = common_types(&nodes);
        if let Some((node, values)) = nodes.iter().find_map(|node| Some((node, node.values()?)))
            && node.budget().spend(values.len() / 8)
        {
            types &= values.iter().fold(0, |types, value| types | type_of(value));
        }
        Case { nodes, types, declaring: Vec::new(), is_arguments: false, required: Rc::default() }
    }

    /// Those of them that also keep to the closed reading.
    pub(super) fn closed(nodes: &[Node<'a>], is_arguments: bool) -> Self {
        let case = Case { declaring: nodes.to_vec(), is_arguments, ..Case::open(nodes) };
        if is_arguments { case.of_types(OBJECT) } else { case }
    }

    pub(super) fn of_types(&self, types: Types) -> Self {
        Case { types: self.types & types, ..self.clone() }
    }

    /// The values that also fit `more`, which must be within the scope of its nodes.
    pub(super) fn and(&self, more: &[Node<'a>]) -> Self {
        let Case { nodes, types, required, .. } = Case::open(&[more, &self.nodes].concat());
        Case { nodes, required, ..self.of_types(types) }
    }

    /// Tells one case of a child value from another.
    pub(super) fn key(&self) -> Vec<Id> {
        let ids = |nodes: &[Node<'_>]| nodes.iter().map(|node| node.id()).collect::<Vec<_>>();
        [ids(&self.nodes), vec![usize::from(self.types)], ids(&self.declaring)].concat()
    }

    /// Smaller cases that together cover this one: one for each branch of a union, or else for each type.
    pub(super) fn split(&self) -> Option<Vec<Self>> {
        let types = (0..7).map(|bit| 1 << bit).filter(|one| self.types & one != 0);
        let by_type = || (self.types.count_ones() > 1).then(|| types.map(|one| self.of_types(one)).collect());
        self.split_union().or_else(by_type)
    }

    /// One case for each branch of the first union of which no branch has been chosen yet.
    pub(super) fn split_union(&self) -> Option<Vec<Self>> {
        let chosen: BTreeSet<Id> = self.nodes.iter().map(|node| node.id()).collect();
        let mut unions = self.nodes.iter().flat_map(|node| UNIONS.map(|keyword| node.schemas(keyword)));
        let is_chosen = |branch: &Node<'_>| chosen.contains(&branch.id());
        let branches = unions.find(|branches| !branches.is_empty() && !branches.iter().any(is_chosen))?;
        let affordable = branches.into_iter().take_while(|branch| branch.budget().spend(1));
        Some(affordable.map(|branch| self.and(&[branch])).collect())
    }

    /// The steps that it takes to read or copy it.
    pub(super) fn size(&self) -> usize {
        self.nodes.len() + self.declaring.len()
    }

    /// Whether its values are few enough to list, and each passes `test`.
    pub(super) fn every_value(&self, test: &dyn Fn(&Value) -> bool) -> bool {
        let few = (self.types & !(NULL | BOOLEAN) == 0).then_some(&NULL_AND_BOOLEANS[..]);
        let listed = self.nodes.iter().find_map(|node| node.values()).or(few);
        listed.is_some_and(|values| values.iter().all(|value| test(value) || self.excludes(value)))
    }

    pub(super) fn excludes(&self, value: &Value) -> bool {
        self.types & type_of(value) == 0 || self.nodes.iter().any(|node| node.accepts(value) == Some(false))
    }

    pub(super) fn required(&self) -> &Required<'a> {
        self.required.get_or_init(|| {
            let listed =
                |key| conjuncts(&children(&self.nodes, Step::Key(key))).iter().find_map(|node| node.values());
            self.nodes.iter().flat_map(|node| node.required()).map(|key| (key, listed(key))).collect()
        })
    }

    /// A quick test that none of its values fits `branch`.
    pub(super) fn rules_out(&self, branch: Node<'a>) -> bool {
        rules_out(branch, self.types, &|key| *self.required().get(key)?)
    }

    pub(super) fn allows_key(&self, step: Step<'_>) -> bool {
        self.types & OBJECT != 0 && self.contents(OBJECT).at(step).types != 0
    }

    /// Whether an object may have an undeclared key, in any alternative.
    pub(super) fn allows_other_keys(&self) -> bool {
        let level = self.nodes.first().and_then(|node| node.budget().enter());
        self.allows_key(Step::OtherKey)
            && (level.is_none()
                || self.split_union().is_none_or(|parts| parts.iter().any(Case::allows_other_keys)))
    }

    /// `container` is [`OBJECT`] or [`ARRAY`].
    pub(super) fn contents(&self, container: Types) -> Contents<'_, 'a> {
        let scope = Scope::new(&self.declaring, container, &|key| *self.required().get(key)?);
        let scope = scope.unwrap_or(Scope { nodes: Vec::new() });
        let is_closed =
            container != ARRAY && !scope.nodes.is_empty() && scope.is_closed(self.is_arguments, &self.nodes);
        Contents { case: self, scope, is_closed }
    }
}

impl<'a> Contents<'_, 'a> {
    /// The values that may be at `step`. It has no types if there can be none.
    pub(super) fn at(&self, step: Step<'_>) -> Case<'a> {
        let is_absent = match step {
            Step::Key(key) => self.is_closed && !self.scope.declares(key),
            Step::OtherKey => self.is_closed,
            Step::Index(index) => self.case.nodes.iter().any(|node| {
                node.get("maxItems").and_then(Value::as_u64).is_some_and(|max| max <= index as u64)
            }),
        };
        let mut case = Case::open(&children(&self.case.nodes, step));
        case.declaring = children(&self.scope.nodes, step);
        case.types = if is_absent { 0 } else { case.types };
        case
    }

    fn nodes(&self) -> impl Iterator<Item = &Node<'a>> {
        self.case.nodes.iter().chain(&self.scope.nodes)
    }

    /// The keys that are not covered by [`Step::OtherKey`].
    pub(super) fn keys(&self) -> BTreeSet<&'a str> {
        self.nodes().flat_map(|node| node.declared()).collect()
    }

    /// All keys that an object can have, if they are limited.
    pub(super) fn possible_keys(&self) -> Option<Vec<&'a str>> {
        let is_possible = |key: &&str| self.at(Step::Key(key)).types != 0;
        (self.at(Step::OtherKey).types == 0).then(|| self.keys().into_iter().filter(is_possible).collect())
    }

    /// The index from which all items are alike.
    pub(super) fn tuple_length(&self) -> usize {
        self.nodes().map(|node| node.items().0.len()).max().unwrap_or(0)
    }
}
