//! Verdicts on a change: whether what was approved still works with what a server offers now.
//!
//! docs/verdicts.md lists the rules.

mod budget;
mod definition;
mod difference;
mod report;
mod schema;
#[cfg(test)]
mod tests;
mod verdict;

use serde_json::Value;

pub use difference::Difference;
pub(crate) use schema::undeclared_key;
pub use verdict::{Accept, Verdict};

/// What a definition defines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Tool,
    Prompt,
    Template,
}

/// How `live` differs from `approved`. Both are whole definitions, as canonical JSON. A difference
/// that changes no meaning is left out, so the result is empty if the two mean the same.
pub(crate) fn compare(kind: Kind, approved: &Value, live: &Value) -> Vec<Difference> {
    let mut report = report::Report::new(approved, live);
    definition::compare(kind, approved, live, &mut report);
    report.finish()
}
