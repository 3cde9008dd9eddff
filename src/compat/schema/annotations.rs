//! Differences in the keywords that do not decide what is valid.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::super::Verdict;
use super::super::report::{Location, Report, Sides, fields};
use super::align::Aligner;
use super::keyword::{Keyword, constraint, is_default};
use super::node::{Id, Node, id, reachable};
use super::value::fingerprint;

impl<'a> Aligner<'a, '_> {
    /// Compares the annotations along two chains of [wrappers](Node::unwrapped), so that it does not
    /// matter on which side of a `$ref` one stands.
    pub(super) fn annotations(&mut self, approved: &[Node<'a>], live: &[Node<'a>]) {
        let names = approved.iter().chain(live).flat_map(|node| node.keywords()).map(|(name, _)| name);
        for name in names.filter(|name| self.is_annotation(name)).collect::<BTreeSet<_>>() {
            let written = |chain: &[Node<'a>]| -> Vec<_> {
                self.budget.spend(chain.len());
                chain.iter().map(|node| (*node, node.get(name).filter(|v| !is_default(name, v)))).collect()
            };
            let distinct = |written: &[(Node<'a>, Option<&'a Value>)]| {
                let mut present: Vec<_> =
                    written.iter().copied().filter(|(_, value)| value.is_some()).collect();
                present.dedup_by(|a, b| self.are_equal((a.1, b.1)));
                present
            };
            let (mut before, mut after) = (written(approved), written(live));
            let (few_before, few_after) = (distinct(&before), distinct(&after));
            if few_before.len() == few_after.len() || before.len() != after.len() {
                (before, after) = (few_before, few_after);
            }
            for index in 0..before.len().max(after.len()) {
                let (holder, before) = before.get(index).copied().unwrap_or((approved[0], None));
                let sides = (before, after.get(index).and_then(|(_, value)| *value));
                // A definition that is used in several places is reported once.
                let key = (holder.id(), sides.0.map(id), sides.1.map(id));
                let is_opaque = Keyword::named(name) == Keyword::Other && name != "default";
                let sides = match sides {
                    _ if !self.are_equal(sides) => Some(sides),
                    (Some(before), Some(after)) if is_opaque => {
                        self.changed_target(approved[0].at(before), live[0].at(after))
                    }
                    _ => None,
                };
                if let Some(sides) = sides
                    && !self.report.is_full()
                    && self.reported.insert(key)
                {
                    let at = &holder.document.locate(self.base, holder.value).join(name);
                    match (name, Keyword::named(name)) {
                        ("default", _) => self.report.default_changed(at, sides),
                        ("x-mcp-header", _) => {
                            _ = self.report.add(at, sides, "header-changed", Verdict::Sensitive)
                        }
                        (_, Keyword::Other) => self.report.unknown_field(at, sides),
                        // A reference that we cannot follow may point to anything that is not text.
                        _ if !self.is_supported
                            && !sides.0.into_iter().chain(sides.1).all(Value::is_string) =>
                        {
                            self.report.add(at, sides, "unsupported-schema", Verdict::Unknown);
                        }
                        _ => self.report.wording(at, sides),
                    }
                }
            }
        }
    }

    /// A keyword that we do not understand, such as `contentSchema`, may refer to definitions. Given its
    /// two equal values, returns the first of those definitions that differs.
    fn changed_target(&self, approved: Node<'a>, live: Node<'a>) -> Option<Sides<'a>> {
        let (mut pending, mut seen) = (vec![(approved.value, live.value)], HashSet::new());
        while let Some((before, after)) = pending.pop()
            && self.budget.spend(1)
        {
            let targets = (approved.at(before).target(), live.at(after).target());
            let targets = (targets.0.map(|node| node.value), targets.1.map(|node| node.value));
            if seen.insert((targets.0.map(id), targets.1.map(id))) {
                if !self.are_equal(targets) {
                    return Some(targets);
                }
                pending.extend(targets.0.zip(targets.1));
            }
            pending.extend(fields(before, after).filter_map(|(_, (before, after))| before.zip(after)));
            pending.extend(
                before.as_array().zip(after.as_array()).into_iter().flat_map(|(a, b)| a.iter().zip(b)),
            );
        }
        None
    }

    pub(super) fn is_annotation(&self, name: &str) -> bool {
        match Keyword::named(name) {
            // A reference that we cannot follow may depend on it.
            _ if name == "$id" => self.is_supported,
            Keyword::Wording | Keyword::Other => true,
            Keyword::Structure | Keyword::Constraint(_) => false,
        }
    }
}

/// `node` and every schema that it uses, through the keywords that `follow` allows.
pub(super) fn used_by<'a>(node: Node<'a>, follow: &dyn Fn(&str, Node<'a>) -> bool) -> Vec<Node<'a>> {
    reachable(&[node], &mut |node| {
        let names = node.keywords().map(|(name, _)| name).filter(|name| constraint(name).is_some());
        let within = names.flat_map(|name| node.schemas(name).into_iter().map(move |inner| (name, inner)));
        within.filter(|(name, inner)| follow(name, *inner)).map(|(_, inner)| inner).collect()
    })
}

/// Reports changed entries of `$defs` that nothing refers to. They decide nothing, but a model reads them.
pub(super) fn unused_definitions<'a>(
    base: &Location,
    approved: Node<'a>,
    live: Node<'a>,
    report: &mut Report,
) {
    let sides = [approved, live].map(definitions);
    if sides.iter().flatten().all(|definition| definition.is_used) {
        return;
    }
    let text = |definition: &Definition<'_>| (definition.name.to_owned(), fingerprint(definition.value));
    let mut changed = BTreeMap::<_, [Option<&Value>; 2]>::new();
    for side in 0..2 {
        let others: HashSet<_> = sides[1 - side].iter().map(text).collect();
        for unused in sides[side].iter().filter(|own| !own.is_used && !others.contains(&text(own))) {
            changed.entry((unused.keyword, unused.name)).or_default()[side] = Some(unused.value);
        }
    }
    for ((keyword, name), [before, after]) in changed {
        report.add(
            &base.join(keyword).join(name),
            (before, after),
            "unused-definition-changed",
            Verdict::Wording,
        );
    }
}

struct Definition<'a> {
    keyword: &'static str,
    name: &'a str,
    value: &'a Value,
    is_used: bool,
}

fn definitions(root: Node<'_>) -> Vec<Definition<'_>> {
    let nodes = used_by(root, &|_, _| true);
    let used: HashSet<Id> = nodes.iter().map(|node| node.id()).collect();
    let mut found = Vec::new();
    for (node, keyword) in nodes.iter().flat_map(|node| [(node, "$defs"), (node, "definitions")]) {
        found.extend(node.members(keyword).map(|(name, entry)| Definition {
            keyword,
            name,
            value: entry.value,
            is_used: used.contains(&entry.id()),
        }));
    }
    found
}
