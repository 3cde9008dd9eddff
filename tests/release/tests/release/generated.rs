//! The values behind generated code: what it sends, what it reads, and what its markers require.

use std::collections::BTreeMap;

use mcp_typestate::revision::Revision;
use mcp_typestate::{CapabilitySet, Lock};
use release::{Drafts, Interactive, Nested, Nothing, Plain, Viewer, names, notes, shapes};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[track_caller]
fn assert_json<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(typed: T, json: Value) {
    assert_eq!(serde_json::to_value(&typed).unwrap(), json);
    assert_eq!(serde_json::from_value::<T>(json).unwrap(), typed);
}

/// Each member as `side name(parent) revisions`, with `=true` after the name of a flag.
fn members<S: CapabilitySet>() -> Vec<String> {
    let released = Revision::ALL.iter().copied().filter(|revision| *revision <= Revision::V2026_07_28);
    let describe = |member: mcp_typestate::CapabilityInfo| {
        let revisions: Vec<_> = released.clone().filter(|revision| member.exists_in(*revision)).collect();
        let (first, last) = (revisions[0], revisions[revisions.len() - 1]);
        let (flag, parent) = (if member.is_flag() { "=true" } else { "" }, member.parent().unwrap_or(""));
        format!("{} {}{flag}({parent}) {first}..{last}", member.role(), member.name())
    };
    S::members().into_iter().map(describe).collect()
}

#[test]
fn new_and_the_setters_put_each_value_under_its_key() {
    let map = BTreeMap::from([("key".to_owned(), 4)]);
    assert_json(
        shapes::Scalars::new("text", -1, 2, 0.5, true, vec!["item".to_owned()], map),
        json!({
            "text": "text", "count": -1, "size": 2, "ratio": 0.5, "flag": true,
            "list": ["item"], "map": {"key": 4}, "version": 2,
        }),
    );
    assert_json(
        shapes::unions::ContactObject2::new("name", "email"),
        json!({"name": "name", "email": "email"}),
    );
    assert_json(
        names::Move::new("type", "self").with_foo_bar("a"),
        json!({"type": "type", "self": "self", "fooBar": "a"}),
    );
    assert_json(shapes::Open::new("a").with_extra("b", "c"), json!({"name": "a", "b": "c"}));
    assert_json(shapes::Nulls::new(None).with_patch("a"), json!({"required": null, "patch": "a"}));
    assert_json(
        shapes::Nulls { patch: Some(None), ..shapes::Nulls::new(None) },
        json!({"required": null, "patch": null}),
    );
    assert_json(notes::SyncTool::default(), json!({}));
}

#[test]
fn enums_and_results_keep_their_json() {
    use shapes::unions::{Cat, Id, Level, Pet, Width};
    let unions = shapes::Unions::new().with_width(Width::Auto).with_id(Id::Integer(7));
    assert_json(
        unions.with_level(Level::Minus1).with_pet(Pet::Cat(Cat::new(3))),
        json!({"width": "auto", "id": 7, "level": -1, "pet": {"kind": "cat", "age": 3}}),
    );
    assert_json(
        notes::search::Output::new(vec![notes::search::OutputHit::new(1).with_title("a")]),
        json!({"hits": [{"noteId": 1, "title": "a"}]}),
    );
}

#[test]
fn a_contract_has_the_policy_and_the_members_of_its_lock() {
    let lock = Lock::parse(include_str!("../../locks/notes.mcp.lock")).unwrap();
    assert_eq!(notes::policy(), lock.policy());
    assert_eq!(
        members::<notes::Contract>(),
        [
            "server experimental() 2024-11-05..2026-07-28",
            "server experimental.drafts(experimental) 2024-11-05..2026-07-28",
            "server extensions() 2024-11-05..2026-07-28",
            "server extensions.com.example/sync(extensions) 2026-07-28..2026-07-28",
            "server extensions.io.modelcontextprotocol/tasks(extensions) 2026-07-28..2026-07-28",
            "server resources() 2024-11-05..2026-07-28",
            "server resources.subscribe=true(resources) 2024-11-05..2026-07-28",
            "server search(tools) 2024-11-05..2026-07-28",
            "server sync(tools) 2024-11-05..2026-07-28",
            "server tools() 2024-11-05..2026-07-28",
        ]
    );
    let mut capabilities = members::<notes::Contract>();
    capabilities.retain(|member| !member.contains("(tools)"));
    assert_eq!(members::<notes::Capabilities>(), capabilities);
}

#[test]
fn a_derived_marker_has_its_path_side_and_revisions() {
    assert_eq!(
        members::<Plain>()[1],
        "server extensions.com.example/plain(extensions) 2026-07-28..2026-07-28"
    );
    assert_eq!(
        members::<Viewer>()[1],
        "client extensions.com.example/viewer(extensions) 2026-07-28..2026-07-28"
    );
    assert_eq!(members::<Drafts>()[1], "server experimental.drafts(experimental) 2024-11-05..2026-07-28");
    assert_eq!(
        members::<Interactive>(),
        [
            "client elicitation() 2025-06-18..2026-07-28",
            "client elicitation.form(elicitation) 2025-06-18..2026-07-28",
            "client experimental() 2024-11-05..2026-07-28",
            "client experimental.previews(experimental) 2025-03-26..2025-06-18",
        ]
    );
}

#[test]
fn a_derived_set_is_the_union_of_its_fields() {
    let names: Vec<_> = Nested::members().iter().map(|member| member.name()).collect();
    assert_eq!(
        names,
        ["experimental", "experimental.drafts", "resources", "resources.subscribe", "search", "tools"]
    );
    assert!(Nothing::members().is_empty());
}
