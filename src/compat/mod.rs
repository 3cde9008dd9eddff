//! Verdicts on a change: whether what was approved still works with what a server offers now.
//!
//! docs/verdicts.md lists the rules.

mod budget;
mod definition;
mod difference;
mod report;
#[cfg(any(feature = "contract", feature = "validation"))]
mod schema;
#[cfg(all(test, any(feature = "contract", feature = "validation")))]
mod tests;
mod verdict;

use serde_json::Value;

pub use difference::Difference;
#[cfg(any(feature = "contract", feature = "validation"))]
#[cfg_attr(not(feature = "validation"), allow(unused_imports, reason = "tests use it too"))]
pub(crate) use schema::undeclared_key;
pub use verdict::{Accept, Verdict};

/// Whether this build can judge a change of a JSON Schema. That code is large, so a program with only the
/// typed client does not compile it. There each change of a schema is `unknown`, by the rule [`NOT_JUDGED`].
pub(crate) const JUDGES_SCHEMAS: bool = cfg!(any(feature = "contract", feature = "validation"));
pub(crate) const NOT_JUDGED: &str = "schema-not-judged";

/// What a schema describes. Arguments may widen, and a result may narrow.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Arguments,
    Result,
}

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
