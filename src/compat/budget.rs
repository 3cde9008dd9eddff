//! Bounds the work of a comparison. docs/verdicts.md states the figures.

use std::cell::Cell;

use serde_json::Value;

const BASE_STEPS: usize = 20_000;
const STEPS_PER_APPROVED_VALUE: usize = 1_000;
/// Far fewer, since a peer chooses the size of the live schema.
const STEPS_PER_LIVE_VALUE: usize = 50;
const MAX_STEPS: usize = 4_000_000;
/// Subschemas within subschemas, counted through references.
pub(super) const MAX_DEPTH: usize = 200;
/// Text costs one step for this many bytes.
pub(super) const BYTES_PER_STEP: usize = 32;

/// The steps that are left.
///
/// Once none are, functions return early with partial results. So whoever draws a conclusion must
/// check [`is_spent`](Self::is_spent) first.
pub(super) struct Budget {
    steps: Cell<usize>,
    depth: Cell<usize>,
}

/// One level of recursion, until it is dropped.
pub(super) struct Level<'a>(&'a Budget);

impl Budget {
    pub(super) fn new(steps: usize) -> Self {
        Budget { steps: Cell::new(steps), depth: Cell::new(0) }
    }

    /// The steps for one stage of comparing two schemas. They grow with the schemas, so that many
    /// small definitions cost no more than one large one.
    pub(super) fn steps_for(approved: &Value, live: &Value) -> usize {
        let steps = |schema, each| size(schema).saturating_mul(each).min(MAX_STEPS);
        (BASE_STEPS + steps(approved, STEPS_PER_APPROVED_VALUE) + steps(live, STEPS_PER_LIVE_VALUE))
            .min(MAX_STEPS)
    }

    pub(super) fn left(&self) -> usize {
        self.steps.get()
    }

    pub(super) fn reset(&self, steps: usize) {
        self.steps.set(steps);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left() == 0
    }

    /// Returns whether work may go on.
    pub(super) fn spend(&self, steps: usize) -> bool {
        self.reset(self.left().saturating_sub(steps));
        !self.is_spent()
    }

    /// `None` if the budget is spent or the recursion is too deep.
    pub(super) fn enter(&self) -> Option<Level<'_>> {
        (self.spend(1) && self.depth.get() < MAX_DEPTH).then(|| {
            self.depth.set(self.depth.get() + 1);
            Level(self)
        })
    }

    pub(super) fn equal(&self, a: &Value, b: &Value) -> bool {
        !self.is_spent() && self.spend(size(a)) && a == b
    }
}

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.depth.set(self.0.depth.get() - 1);
    }
}

/// The steps that it takes to read or copy `value`.
pub(super) fn size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / BYTES_PER_STEP,
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| key.len() / BYTES_PER_STEP + size(value)).sum()
        }
        _ => 0,
    }
}
