//! How a server differs from what it was.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::{ItemKind, Record};
use crate::compat::Verdict;
use crate::policy::{Definition, Difference, Item};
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
    /// The fields that differ, if it changed. Under a policy that [accepts](crate::Policy::accept)
    /// changes, it is compared with its approved definition, since that is what decides.
    pub differences: Vec<Difference>,
    /// How much it matters: `new` if it appeared, `breaking` if it is gone, and otherwise the worst
    /// verdict among the differences.
    pub verdict: Verdict,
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
        for kind in ItemKind::LISTED {
            match (before.listed.definitions(kind), &before.listed.prompts, &now.listed.prompts) {
                (Some(items), ..) => found.extend(Drift::of_items(kind, items, now)),
                (None, Some(before), Some(names)) if kind == ItemKind::Prompt => {
                    found.extend(Drift::of_names(kind, before, names, now));
                }
                _ => {}
            }
        }
        found.extend(before.listed.instructions().and_then(|text| Drift::of_instructions(text, now)));
        found.into_iter().map(|drift| drift.against_pin(now)).collect()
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
                vec![drift.with_differences(vec![difference])]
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

    /// A definition that differs without a change of meaning is no drift.
    pub(crate) fn of_items(
        kind: ItemKind,
        before: &BTreeMap<String, Definition>,
        now: &Record,
    ) -> Vec<Drift> {
        let names: BTreeSet<_> = now.listed.names(kind).chain(before.keys()).map(String::as_str).collect();
        let drift = names.into_iter().filter_map(|name| {
            let drift = |change| Drift::new(kind, name, change, now);
            match (before.get(name), now.listed.definition(kind, name)) {
                (Some(before), Some(live)) if before == live => None,
                (Some(before), Some(live)) => match before.compare(live) {
                    Some(found) if found.is_empty() => None,
                    Some(found) => Some(drift(Change::Changed).with_differences(found.to_vec())),
                    None => Some(drift(Change::Changed)),
                },
                (Some(_), None) if now.listed.ambiguous(kind).contains(name) => Some(drift(Change::Changed)),
                (Some(_), None) => Some(drift(Change::Removed)),
                (None, _) => Some(drift(Change::Appeared)),
            }
        });
        drift.collect()
    }

    /// Instructions that are gone count as changed, since that is only a change of wording.
    pub(crate) fn of_instructions(before: Option<&str>, now: &Record) -> Option<Drift> {
        let found = Definition::of_instructions(before).differences(now.listed.instructions.as_ref()?);
        let change = if before.is_some() { Change::Changed } else { Change::Appeared };
        (!found.is_empty()).then(|| {
            Drift::new(ItemKind::Instructions, Item::INSTRUCTIONS, change, now).with_differences(found)
        })
    }

    fn new(kind: ItemKind, name: &str, change: Change, now: &Record) -> Self {
        let usable = now.decision.allows(kind, name);
        let destructive = kind == ItemKind::Tool
            && now.listed.tool(name).is_some_and(|tool| tool.claims_to_be_destructive());
        let verdict = match change {
            Change::Appeared => Verdict::New,
            Change::Removed => Verdict::Breaking,
            Change::Changed => Verdict::Unknown,
        };
        Drift { kind, name: name.to_owned(), change, usable, destructive, differences: Vec::new(), verdict }
    }

    fn with_differences(self, differences: Vec<Difference>) -> Self {
        let verdict = differences.iter().map(|difference| difference.verdict).max().unwrap_or(Verdict::None);
        Drift { differences, verdict, ..self }
    }

    /// For a change that the policy may accept: compares the item with its pin, and not with what it last was.
    fn against_pin(self, now: &Record) -> Self {
        let pin = now.policy.pin(self.kind, &self.name).filter(|_| now.policy.accepts_changes());
        match pin.zip(now.listed.definition(self.kind, &self.name)).and_then(|(pin, live)| pin.compare(live))
        {
            Some(found) if self.change == Change::Changed => self.with_differences(found.to_vec()),
            _ => self,
        }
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
