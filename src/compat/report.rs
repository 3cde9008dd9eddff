//! Collects differences, up to a bounded number and size.

use serde_json::Value;

use super::budget::{BYTES_PER_STEP, Budget, size};
use super::{Difference, Verdict};

pub(super) const MAX_DIFFERENCES: usize = 1000;
/// What differences may quote, in steps: this much, and four times the size of the definitions.
const BASE_SIZE: usize = 20_000;
const MAX_KEY_CHARS: usize = 200;
const MAX_PATH_BYTES: usize = 700;
/// A field that we do not understand is reported whole below a path of this length.
const MAX_SPLIT_PATH_BYTES: usize = 256;

/// A field's approved and live values. `None` is an absent field.
pub(super) type Sides<'a> = (Option<&'a Value>, Option<&'a Value>);

/// A verdict, and perhaps an example of what breaks.
pub(super) type Outcome = (Verdict, Option<Value>);

pub(super) struct Report {
    found: Vec<Difference>,
    room: Budget,
}

/// A place in the approved definition.
#[derive(Clone, Default)]
pub(super) struct Location {
    path: String,
    pointer: String,
}

impl Report {
    pub(super) fn new(approved: &Value, live: &Value) -> Self {
        Report { found: Vec::new(), room: Budget::new(BASE_SIZE + 4 * (size(approved) + size(live))) }
    }

    pub(super) fn is_full(&self) -> bool {
        self.room.is_spent()
    }

    /// Returns the new difference, unless the report is full.
    pub(super) fn add(
        &mut self,
        at: &Location,
        (before, after): Sides<'_>,
        rule: &'static str,
        verdict: Verdict,
    ) -> Option<&mut Difference> {
        if self.is_full() || self.found.len() == MAX_DIFFERENCES {
            self.room.reset(0);
            return None;
        }
        let quoted: usize = before.into_iter().chain(after).map(size).sum();
        if !self.room.spend(quoted + at.pointer.len() / BYTES_PER_STEP) {
            return None;
        }
        let difference = Difference::new(&at.path, rule, verdict);
        self.found.push(Difference { before: before.cloned(), after: after.cloned(), ..difference });
        self.found.last_mut()
    }

    /// As [`add`](Self::add), with an example if there is room to spare for it.
    pub(super) fn add_with_example(
        &mut self,
        at: &Location,
        sides: Sides<'_>,
        rule: &'static str,
        (verdict, example): Outcome,
    ) {
        let example =
            example.filter(|value| size(value) < self.room.left() / 2 && self.room.spend(size(value)));
        if let Some(difference) = self.add(at, sides, rule, verdict) {
            difference.example = example;
        }
    }

    /// Reports a field that only a model or a person reads.
    pub(super) fn wording(&mut self, at: &Location, sides: Sides<'_>) {
        if let Some(difference) = self.add(at, sides, "text-changed", Verdict::Wording) {
            difference.pointer = Some(at.pointer.clone());
        }
    }

    pub(super) fn default_changed(&mut self, at: &Location, sides: Sides<'_>) {
        if let Some(difference) = self.add(at, sides, "default-changed", Verdict::Sensitive) {
            difference.pointer = Some(at.pointer.clone());
        }
    }

    /// Reports each leaf that differs in a field that we do not understand.
    pub(super) fn unknown_field(&mut self, at: &Location, sides: Sides<'_>) {
        self.each_leaf(at, sides, "unknown-field-changed", Verdict::Sensitive);
    }

    /// Reports each leaf that differs, all under one rule.
    pub(super) fn each_leaf(
        &mut self,
        at: &Location,
        sides: Sides<'_>,
        rule: &'static str,
        verdict: Verdict,
    ) {
        match sides {
            (Some(before @ Value::Object(_)), Some(after @ Value::Object(_)))
                if at.pointer.len() <= MAX_SPLIT_PATH_BYTES =>
            {
                for (key, sides) in changed_fields(before, after) {
                    self.each_leaf(&at.join(key), sides, rule, verdict);
                }
            }
            _ => _ = self.add(at, sides, rule, verdict),
        }
    }

    pub(super) fn finish(mut self) -> Vec<Difference> {
        self.found.sort_by(|a, b| a.path.cmp(&b.path));
        if self.is_full() {
            self.found.push(Difference::new("(other fields)", "over-budget", Verdict::Unknown));
        }
        self.found
    }
}

impl Location {
    pub(super) fn join(&self, key: &str) -> Self {
        self.join_as(key, key)
    }

    /// For an element of a list that is known by a name: the path has `name`, and the pointer `key`.
    pub(super) fn join_as(&self, name: &str, key: &str) -> Self {
        let mut joined = self.clone();
        joined.push(name, key);
        joined
    }

    pub(super) fn push(&mut self, name: &str, key: &str) {
        if self.path.len() <= MAX_PATH_BYTES {
            self.path.extend((!self.pointer.is_empty()).then_some('.'));
            self.path.extend(name.chars().take(MAX_KEY_CHARS));
        }
        self.pointer.push('/');
        self.pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    }
}

/// The fields of either object. What is not an object has none.
pub(super) fn fields<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = (&'a str, Sides<'a>)> {
    let keys = |value: &'a Value| value.as_object().into_iter().flat_map(|fields| fields.keys());
    let added = keys(after).filter(move |key| before.get(key).is_none());
    keys(before).chain(added).map(move |key| (key.as_str(), (before.get(key), after.get(key))))
}

pub(super) fn changed_fields<'a>(
    before: &'a Value,
    after: &'a Value,
) -> impl Iterator<Item = (&'a str, Sides<'a>)> {
    fields(before, after).filter(|(_, (before, after))| before != after)
}
