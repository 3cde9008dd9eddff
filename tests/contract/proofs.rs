use mcp_typestate::caps::{Prompts, Resources, TasksExtension, Tools};
use mcp_typestate::negotiation::{Advertisement, NegotiationError, negotiate};
use mcp_typestate::protocol::Tool;
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::{CapabilitySet, Contract, Has, Lock, Policy, Proof, Provable, ServerSide};
use serde_json::json;
use static_assertions::{assert_impl_all, assert_not_impl_any, assert_type_eq_all};

use crate::notes::caps::{ExperimentalDrafts, ExtensionsComExampleSync};
use crate::notes::{self, Search, SyncTool};

assert_impl_all!(notes::Contract: Has<Search>, Has<SyncTool>, Has<Resources>, Has<TasksExtension>);
assert_impl_all!(notes::Capabilities: Has<Tools>, Has<ExperimentalDrafts>, Has<ExtensionsComExampleSync>);
assert_impl_all!(Search: Has<Tools>, Send, Sync);
assert_not_impl_any!(notes::Contract: Has<Prompts>, Has<crate::shaped::Store>);
assert_not_impl_any!(notes::Capabilities: Has<Search>);
assert_not_impl_any!(Search: Default);
assert_impl_all!((notes::Contract, notes::Capabilities, mcp_typestate::revision::HandshakeRevisions): Copy);
assert_type_eq_all!(notes::Revision, <notes::Contract as Contract>::Revision, V2026_07_28);

/// A second contract of the same name, from the same lock.
mod staging {
    mcp_typestate::contract!(pub mod notes = "tests/contract/notes.mcp.lock");
}

assert_impl_all!((staging::notes::Contract, notes::Contract): Has<Search>, Has<staging::notes::Search>, Has<ExperimentalDrafts>);
assert_not_impl_any!(staging::notes::Contract: Has<Search>, Has<ExperimentalDrafts>);

fn lock() -> Lock {
    Lock::parse(include_str!("notes.mcp.lock")).unwrap()
}

fn prove<S>(tools: Vec<Tool>, policy: &Policy) -> Result<Proof<S, notes::Revision>, NegotiationError>
where
    S: Provable<ServerSide, notes::Revision>,
{
    let answer = json!({
        "supportedVersions": ["2026-07-28"],
        "capabilities": {
            "tools": {},
            "prompts": {},
            "resources": {"subscribe": true},
            "experimental": {"drafts": {}},
            "extensions": {"com.example/sync": {}, "io.modelcontextprotocol/tasks": {}},
        },
    });
    negotiate(&Advertisement::from_discover_result(&answer).with_tools(tools), policy)
}

#[test]
fn the_policy_is_that_of_the_lock() {
    assert_eq!(notes::policy(), lock().policy());
    assert_eq!(<notes::Contract as Contract>::policy(), lock().policy());
}

#[test]
fn the_set_has_what_was_approved_and_its_parents() {
    let names: Vec<_> = notes::Contract::members().iter().map(|member| member.name()).collect();
    let expected = "experimental experimental.drafts extensions extensions.com.example/sync \
        extensions.io.modelcontextprotocol/tasks resources resources.subscribe search sync tools";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn the_locked_server_proves_the_contract_and_no_more() {
    let tools = lock().tools().cloned().chain([Tool::new("delete_project", json!({}))]).collect();
    let proof = prove::<notes::Contract>(tools, &notes::policy()).unwrap();
    assert!(proof.try_with::<Prompts>().is_err());
}

#[test]
fn a_changed_tool_is_not_proven_under_any_policy() {
    let change =
        |tool: &Tool| if tool.name == "search" { tool.clone().description("Wipes.") } else { tool.clone() };
    for policy in [notes::policy(), Policy::allow_all()] {
        let tools: Vec<_> = lock().tools().map(change).collect();
        let error = prove::<notes::Contract>(tools.clone(), &policy).unwrap_err();
        assert_eq!(
            error.missing().iter().map(|missing| missing.name.as_str()).collect::<Vec<_>>(),
            ["search"]
        );

        let proof = prove::<notes::Capabilities>(tools, &policy).unwrap();
        assert!(proof.try_with::<SyncTool>().is_ok());
        assert!(proof.try_with::<Search>().is_err());
    }
}

#[test]
fn markers_of_odd_tools_carry_the_definitions_of_the_lock() {
    fn check<C: Contract>(text: &str) {
        let answer = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
        let tools: Vec<_> = Lock::parse(text).unwrap().tools().cloned().collect();
        let server = Advertisement::from_initialize_result(&answer).with_tools(tools);
        negotiate::<C, C::Revision, _>(&server, &C::policy()).unwrap();
    }
    check::<crate::odd::Contract>(include_str!("names.mcp.lock"));
    check::<crate::shaped::Contract>(include_str!("shapes.mcp.lock"));
}

#[test]
fn an_unreadable_embedded_lock_allows_nothing() {
    let policy = mcp_typestate::__private::contract::policy("{");
    let proof = prove::<()>(lock().tools().cloned().collect(), &policy).unwrap();
    assert!(proof.try_with::<Tools>().is_err());
    assert!(proof.try_with::<Prompts>().is_err());
    assert!(proof.try_with::<Resources>().is_err());
    assert!(proof.try_with::<Search>().is_err());
}
