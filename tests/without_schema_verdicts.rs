//! A build with neither `contract` nor `validation` cannot judge a change of a schema, and fails closed.
//!
//! The workspace's members turn both on, so `.ci/run features` runs these tests apart.

#![cfg(not(any(feature = "contract", feature = "validation")))]

use mcp_typestate::negotiation::{Advertisement, NegotiationError, negotiate};
use mcp_typestate::policy::{Accept, Verdict};
use mcp_typestate::protocol::Tool;
use mcp_typestate::{Lock, Policy, Proof};
use serde_json::json;

fn tool(required: [&str; 2]) -> Tool {
    Tool::new("copy", json!({"type": "object", "required": required}))
}

fn proof(tool: Tool, policy: &Policy) -> Result<Proof<()>, NegotiationError> {
    let answer = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
    negotiate(&Advertisement::from_initialize_result(&answer).with_tools([tool]), policy)
}

fn lock_of(tool: Tool) -> Lock {
    Lock::new(proof(tool, &Policy::allow_all()).unwrap().record(), |_| true).unwrap()
}

#[test]
fn any_change_of_a_schema_is_withheld_and_the_refusal_names_the_feature() {
    let mut lock = lock_of(tool(["from", "to"]));
    let same = proof(tool(["from", "to"]), &lock.policy()).unwrap();
    assert!(same.record().decision.tools.allowed.contains("copy"));

    let reordered = proof(tool(["to", "from"]), &lock.policy()).unwrap();
    let [refusal] = &reordered.record().decision.tools.withheld[..] else { panic!("it is not withheld") };
    assert!(refusal.to_string().contains("the feature `contract` or `validation`"), "{refusal}");
    let [difference] = &refusal.differences[..] else { panic!("{:?}", refusal.differences) };
    assert_eq!(
        (&*difference.path, &*difference.rule, difference.verdict),
        ("inputSchema.required", "schema-not-judged", Verdict::Unknown)
    );

    lock.update(reordered.record(), |_| true);
    assert_eq!(lock.drift(reordered.record()), []);
}

#[test]
fn other_changes_are_still_judged() {
    let described = lock_of(tool(["from", "to"]).description("Copies a file."));
    let verdicts: Vec<_> =
        lock_of(tool(["from", "to"])).diff(&described).iter().map(|drift| drift.verdict).collect();
    assert_eq!(verdicts, [Verdict::Wording]);
}

#[test]
fn a_policy_that_accepts_changes_is_refused_at_once() {
    let policy = lock_of(tool(["from", "to"])).policy().accept(Accept::Wording);
    let error = proof(tool(["from", "to"]), &policy).unwrap_err().to_string();
    assert!(error.contains("turn on the feature `contract` or `validation`"), "{error}");
}
