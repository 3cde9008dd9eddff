//! Real edits: those to the tools of github-mcp-server, one JSON object a line.

use std::collections::BTreeMap;

use mcp_typestate_common::number::normalize_numbers;
use serde_json::Value;

use super::{Kind, Verdict, compare, summary, worst};

/// With `--nocapture` it prints each edit's differences, and the table of docs/verdicts.md.
#[test]
#[ignore = "needs the file that MCP_TOOL_HISTORY names"]
fn most_real_edits_are_harmless_and_few_are_unknown() {
    let path = std::env::var("MCP_TOOL_HISTORY").expect("MCP_TOOL_HISTORY names tool-history.jsonl");
    let history = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let mut counts = BTreeMap::new();
    for line in history.lines() {
        let mut edit: Value = serde_json::from_str(line).unwrap();
        normalize_numbers(&mut edit).unwrap();
        let differences = compare(Kind::Tool, &edit["before"], &edit["after"]);
        let verdict = worst(&differences);
        println!(
            "{verdict} {} {}: {}",
            edit["to"],
            edit["after"]["name"],
            summary(&differences, "inputSchema.")
        );
        *counts.entry(verdict).or_insert(0) += 1;

        #[cfg(feature = "validation")]
        for example in differences.iter().filter_map(|difference| difference.example.as_ref()) {
            let allows = |side: &str| {
                let schema = &edit[side]["inputSchema"];
                jsonschema::is_valid(schema, example)
                    && crate::compat::undeclared_key(schema, example).is_none()
            };
            assert!(allows("before") && !allows("after"), "{example}");
        }
    }
    println!("{counts:?}");
    let total: usize = counts.values().sum();
    let harmless: usize = counts.range(..=Verdict::Compatible).map(|(_, count)| count).sum();
    assert!(total > 0 && harmless * 100 >= total * 80, "{counts:?}");
    assert!(counts.get(&Verdict::Unknown).unwrap_or(&0) * 100 <= total * 3, "{counts:?}");
}
