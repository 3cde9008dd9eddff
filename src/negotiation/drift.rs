//! How a server differs from what it was.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::{ItemKind, Record};
use crate::compat::Verdict;
use crate::policy::{Definition, Difference};
use crate::revision::Revision;
use crate::text::Escaped;

/// One way in which a server differs from a lock file, or from what it was earlier in the session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// What kind of thing differs.
    pub kind: ItemKind,
    /// Its name or wire path. For a revision, the one that is agreed now.
    pub name: String,
    /// What happened to it.
    pub change: Change,
    /// Whether the policy lets it be used as it is now.
    pub usable: bool,
    /// Whether it is a tool that says that it is destructive. Such a claim can alarm, but never grants.
    pub destructive: bool,
    /// The fields that differ, if it changed.
    pub differences: Vec<Difference>,
}

/// What happened to an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It is offered, and was not before.
    Appeared,
    /// It is no longer offered.
    Removed,
    /// It is offered, but is not what it was.
    Changed,
}

impl Drift {
    /// What differs between two states of one session.
    pub(crate) fn between(before: &Record, now: &Record) -> Vec<Drift> {
        let mut found = Drift::of_revision(before.decision.revision, now);
        found.extend(Drift::of_names(
            ItemKind::Capability,
            &before.offered_capabilities(),
            &now.offered_capabilities(),
            now,
        ));
        if let Some(tools) = &before.listed.tools {
            found.extend(Drift::of_tools(tools, now));
        }
        if let (Some(before), Some(names)) = (&before.listed.prompts, &now.listed.prompts) {
            found.extend(Drift::of_names(ItemKind::Prompt, before, names, now));
        }
        found
    }

    pub(crate) fn of_revision(before: Option<Revision>, now: &Record) -> Vec<Drift> {
        let date = |revision: Option<Revision>| revision.map(|revision| revision.as_str().into());
        match (before, now.decision.revision) {
            (Some(before), None) => {
                vec![Drift::new(ItemKind::Revision, before.as_str(), Change::Removed, now)]
            }
            (_, Some(agreed)) if before != Some(agreed) => {
                let difference = Difference {
                    before: date(before),
                    after: date(Some(agreed)),
                    ..Difference::new("revision", "revision-changed", Verdict::Breaking)
                };
                let drift = Drift::new(ItemKind::Revision, agreed.as_str(), Change::Changed, now);
                vec![Drift { differences: vec![difference], ..drift }]
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn of_names(
        kind: ItemKind,
        before: &BTreeSet<String>,
        names: &BTreeSet<String>,
        now: &Record,
    ) -> Vec<Drift> {
        let change = |name| if names.contains(name) { Change::Appeared } else { Change::Removed };
        before.symmetric_difference(names).map(|name| Drift::new(kind, name, change(name), now)).collect()
    }

    pub(crate) fn of_tools(before: &BTreeMap<String, Definition>, now: &Record) -> Vec<Drift> {
        let listed = now.listed.tools.iter().flatten().map(|(name, _)| name);
        let names: BTreeSet<_> = listed.chain(before.keys()).chain(&now.listed.ambiguous_tools).collect();
        let drift = names.into_iter().filter_map(|name| {
            let drift = |change| Drift::new(ItemKind::Tool, name, change, now);
            match (before.get(name), now.listed.definition(name)) {
                (Some(before), Some(live)) if before == live => None,
                (Some(before), Some(live)) => {
                    Some(Drift { differences: before.differences(live), ..drift(Change::Changed) })
                }
                (Some(_), None) if now.listed.ambiguous_tools.contains(name) => Some(drift(Change::Changed)),
                (Some(_), None) => Some(drift(Change::Removed)),
                (None, _) => Some(drift(Change::Appeared)),
            }
        });
        drift.collect()
    }

    fn new(kind: ItemKind, name: &str, change: Change, now: &Record) -> Self {
        let usable = now.decision.allows(kind, name);
        let destructive = kind == ItemKind::Tool
            && now.listed.tool(name).is_some_and(|tool| tool.claims_to_be_destructive());
        Drift { kind, name: name.to_owned(), change, usable, destructive, differences: Vec::new() }
    }
}

/// One line. With `{:#}`, each of the [`differences`](Self::differences) follows on another.
impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} `{}` ", self.kind, Escaped::new(&self.name))?;
        f.write_str(match (self.change, self.kind) {
            (Change::Removed, _) => return f.write_str("is gone"),
            (Change::Changed, ItemKind::Revision) => return f.write_str("is agreed now"),
            (Change::Appeared, _) => "appeared",
            (Change::Changed, _) => "changed",
        })?;
        if self.destructive {
            f.write_str(", says that it is destructive,")?;
        }
        f.write_str(if self.usable { " and is allowed" } else { " and is withheld" })?;
        let shown = if f.alternate() { self.differences.as_slice() } else { &[] };
        shown.iter().try_for_each(|difference| write!(f, "\n  {difference}"))
    }
}
