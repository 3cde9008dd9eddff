//! Verdicts on a change: whether what was approved still works with what a server offers now.

mod difference;
mod verdict;

use serde_json::Value;

pub use difference::Difference;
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
pub(crate) fn compare(_kind: Kind, approved: &Value, live: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare_at("", Some(approved), Some(live), &mut found);
    found
}

fn compare_at(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Difference>) {
    if before == after {
        return;
    }
    // Everything under a long path is reported as one difference, so the path is not copied for each leaf.
    let (Some(Value::Object(before)), Some(Value::Object(after)), ..=256) = (before, after, path.len())
    else {
        found.push(Difference {
            before: before.cloned(),
            after: after.cloned(),
            ..Difference::new(path, "not-compared", Verdict::Unknown)
        });
        return;
    };
    for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
        // Truncated, so that a long key is not copied into the path of each of its many children.
        let shown: String = key.chars().take(200).collect();
        let path = if path.is_empty() { shown } else { format!("{path}.{shown}") };
        compare_at(&path, before.get(key), after.get(key), found);
    }
}
