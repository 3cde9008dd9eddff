//! One schema within a document.

use serde_json::Value;

use super::super::budget::{BYTES_PER_STEP, Budget};
use super::document::Document;
use super::keyword::{constraint, subschemas};
use super::value::{ANY, Types, named_types, strings};

/// The address of a value, which tells it from an equal one elsewhere.
pub(super) type Id = usize;

pub(super) fn id(value: &Value) -> Id {
    std::ptr::from_ref(value).addr()
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub document: &'a Document<'a>,
    pub value: &'a Value,
}

/// The way from an object or an array to a value in it.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Key(&'a str),
    /// Any key that none of the schemas at hand names.
    OtherKey,
    Index(usize),
}

impl Step<'_> {
    /// The key or the index. For [`Step::OtherKey`], a key that a schema is unlikely to name.
    pub(super) fn name(self) -> String {
        match self {
            Step::Key(key) => key.to_owned(),
            Step::OtherKey => "extra".to_owned(),
            Step::Index(index) => index.to_string(),
        }
    }
}

impl<'a> Node<'a> {
    pub(super) fn id(self) -> Id {
        id(self.value)
    }

    pub(super) fn budget(self) -> &'a Budget {
        self.document.budget
    }

    /// Another schema of the same document.
    pub(super) fn at(self, value: &'a Value) -> Self {
        Node { value, ..self }
    }

    pub(super) fn get(self, keyword: &str) -> Option<&'a Value> {
        self.value.get(keyword)
    }

    pub(super) fn has(self, keyword: &str) -> bool {
        self.get(keyword).is_some()
    }

    pub(super) fn keywords(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.entries(Some(self.value))
    }

    /// The entries of a keyword such as `properties`.
    pub(super) fn members(self, keyword: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        self.entries(self.get(keyword)).map(move |(name, value)| (name, self.at(value)))
    }

    fn entries(self, object: Option<&'a Value>) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let entries = object.and_then(Value::as_object).into_iter().flatten();
        (entries.map(|(name, value)| (name.as_str(), value)))
            .take_while(move |(name, _)| self.budget().spend(1 + name.len() / BYTES_PER_STEP))
    }

    pub(super) fn member(self, keyword: &str, name: &str) -> Option<Self> {
        self.budget().spend(1 + name.len() / BYTES_PER_STEP);
        Some(self.at(self.get(keyword)?.get(name)?))
    }

    /// The names in a list such as that of `required`.
    pub(super) fn names_in(self, list: Option<&'a Value>) -> impl Iterator<Item = &'a str> {
        strings(list).take_while(move |name| self.budget().spend(1 + name.len() / BYTES_PER_STEP))
    }

    pub(super) fn required(self) -> impl Iterator<Item = &'a str> {
        self.names_in(self.get("required"))
    }

    /// The keys that it has in `properties` or in `required`.
    pub(super) fn declared(self) -> impl Iterator<Item = &'a str> {
        self.members("properties").map(|(name, _)| name).chain(self.required())
    }

    /// The schema of a keyword such as `not`.
    pub(super) fn schema(self, keyword: &str) -> Option<Self> {
        self.get(keyword).map(|value| self.at(value))
    }

    /// All schemas directly within a keyword. That of `$ref` is its target.
    pub(super) fn schemas(self, keyword: &str) -> Vec<Self> {
        let Some(value) = self.get(keyword).filter(|_| self.budget().spend(1)) else { return Vec::new() };
        if keyword == "$ref" {
            return self.target().into_iter().collect();
        }
        let schemas = subschemas(keyword, value);
        self.budget().spend(schemas.len());
        schemas.into_iter().map(|value| self.at(value)).collect()
    }

    pub(super) fn target(self) -> Option<Self> {
        Some(self.at(self.document.resolve(self.get("$ref")?)?))
    }

    /// The keyword that holds its only constraint, not counting `type`.
    pub(super) fn only_constraint(self) -> Option<&'a str> {
        let names = self.keywords().map(|(name, _)| name);
        let mut names = names.filter(|name| *name != "type" && constraint(name).is_some());
        names.next().filter(|_| names.next().is_none())
    }

    /// The schema that this one only stands for, by a `$ref` or a list of one, perhaps with annotations.
    pub(super) fn wrapped(self) -> Option<Self> {
        let keyword =
            self.only_constraint().filter(|name| matches!(*name, "$ref" | "allOf" | "anyOf" | "oneOf"))?;
        let [inner] = self.schemas(keyword)[..] else { return None };
        (inner.types() & !self.types() == 0).then_some(inner)
    }

    /// This schema, and each that it [stands for](Self::wrapped), up to one that has its own constraints.
    pub(super) fn unwrapped(self) -> Vec<Self> {
        let mut chain = vec![self];
        while let Some(inner) = chain[chain.len() - 1].wrapped()
            && self.budget().spend(chain.len())
            && !chain.contains(&inner)
        {
            chain.push(inner);
        }
        chain
    }

    /// The types that its own `type` allows.
    pub(super) fn types(self) -> Types {
        if *self.value == false { 0 } else { self.get("type").and_then(named_types).unwrap_or(ANY) }
    }

    /// The values of its `const`, or else of its `enum`.
    pub(super) fn values(self) -> Option<&'a [Value]> {
        self.get("const").map(std::slice::from_ref).or_else(|| Some(self.get("enum")?.as_array()?))
    }

    /// The schemas of an array's first items, and the schema of the rest.
    pub(super) fn items(self) -> (&'a [Value], Option<Self>) {
        match (self.get("prefixItems"), self.get("items")) {
            (_, Some(Value::Array(first))) => (first, self.schema("additionalItems")),
            (Some(Value::Array(first)), _) => (first, self.schema("items")),
            _ => (&[], self.schema("items")),
        }
    }

    /// The schema that surely applies to the value at `step`. Patterns are not evaluated, so beside
    /// `patternProperties` there is none for a key that is not in `properties`.
    pub(super) fn child(self, step: Step<'_>) -> Option<Self> {
        match step {
            Step::Key(key) => self.member("properties", key).or_else(|| self.child(Step::OtherKey)),
            Step::OtherKey => self.schema("additionalProperties").filter(|_| !self.has("patternProperties")),
            Step::Index(index) => {
                let (first, rest) = self.items();
                first.get(index).map(|value| self.at(value)).or(rest)
            }
        }
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

/// `start`, and all that `next` leads to from there, each once.
pub(super) fn reachable<'a>(
    start: &[Node<'a>],
    next: &mut dyn FnMut(Node<'a>) -> Vec<Node<'a>>,
) -> Vec<Node<'a>> {
    let (mut found, mut seen, mut done) = (start.to_vec(), std::collections::BTreeSet::new(), 0);
    found.retain(|node| seen.insert(node.id()));
    while let Some(&node) = found.get(done)
        && node.budget().spend(1)
    {
        found.extend(next(node).into_iter().filter(|node| seen.insert(node.id())));
        done += 1;
    }
    found
}

/// `nodes`, and all that a value must also fit because of their `$ref` and `allOf`.
pub(super) fn conjuncts<'a>(nodes: &[Node<'a>]) -> Vec<Node<'a>> {
    reachable(nodes, &mut |node| [node.schemas("$ref"), node.schemas("allOf")].concat())
}

pub(super) fn children<'a>(nodes: &[Node<'a>], step: Step<'_>) -> Vec<Node<'a>> {
    nodes.iter().take_while(|node| node.budget().spend(1)).filter_map(|node| node.child(step)).collect()
}

/// The types that all of `nodes` allow.
pub(super) fn common_types(nodes: &[Node<'_>]) -> Types {
    nodes.iter().fold(ANY, |types, node| types & node.types())
}
