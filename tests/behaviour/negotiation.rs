//! The pure function.

use std::collections::BTreeSet;

use mcp_typestate::caps::{
    self, Completions, ElicitationForm, ElicitationUrl, Logging, Prompts, Resources, ResourcesSubscribe,
    Tasks, Tools,
};
use mcp_typestate::negotiation::{Advertisement, NegotiationError, Reason, Record, negotiate};
use mcp_typestate::policy::Allowlist;
use mcp_typestate::protocol::Tool;
use mcp_typestate::revision::{DefaultRevisions, Revision, V2025_06_18};
use mcp_typestate::{Capability, ClientSide, Policy, Proof, Provable, Role, ServerSide};
use serde_json::{Value, json};

use crate::support::{Random, greeting, hello};

fn prove<S: Provable<ServerSide, DefaultRevisions>>(
    revision: &str,
    capabilities: Value,
) -> Result<Proof<S>, NegotiationError> {
    negotiate(&Advertisement::from_initialize_result(&greeting(revision, capabilities)), &Policy::allow_all())
}

fn missing(error: &NegotiationError) -> Vec<(&str, Reason)> {
    error.missing().iter().map(|refusal| (refusal.name.as_str(), refusal.reason)).collect()
}

#[test]
fn everything_missing_is_listed_at_once_with_its_reason() {
    let advertised = json!({"resources": {"subscribe": false}, "completions": {}, "logging": {}});
    let server = Advertisement::from_initialize_result(&greeting("2024-11-05", advertised));
    let policy = Policy::allow_all().capabilities(Allowlist::all().decline(["logging"]));
    let refused: Result<Proof<(Tools, ResourcesSubscribe, Completions, Logging)>, _> =
        negotiate(&server, &policy);
    assert_eq!(
        missing(&refused.unwrap_err()),
        [
            ("completions", Reason::NotInRevision),
            ("logging", Reason::NotAllowed),
            ("resources.subscribe", Reason::NotAdvertised),
            ("tools", Reason::NotAdvertised),
        ]
    );
}

#[test]
fn a_pin_is_exact_and_the_refusal_names_both_versions() {
    for answer in ["2025-03-26", "2025-11-25", "2031-01-01"] {
        let server = Advertisement::from_initialize_result(&greeting(answer, json!({})));
        let message = negotiate::<(), V2025_06_18, _>(&server, &Policy::allow_all()).unwrap_err().to_string();
        assert!(message.contains("2025-06-18") && message.contains(answer), "{message}");
    }
}

#[test]
fn a_revision_without_a_handshake_cannot_be_agreed_through_one() {
    assert!(prove::<()>("2026-07-28", json!({})).is_err());
}

#[test]
fn a_markers_own_revisions_are_held_against_the_agreed_one() {
    #[derive(Capability)]
    #[capability(experimental = "x", since = V2025_03_26, until = V2025_06_18)]
    struct Brief;
    let proven = |revision| prove::<Brief>(revision, json!({"experimental": {"x": {}}})).is_ok();
    assert_eq!(
        ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(proven),
        [false, true, true, false]
    );
    assert_eq!(
        missing(&prove::<Tasks>("2025-06-18", json!({"tasks": {}})).unwrap_err()),
        [("tasks", Reason::NotInRevision)]
    );
}

#[test]
fn peer_case_capability_is_null() {
    for off in [json!(null), json!(false), json!(0), json!("yes")] {
        let proof = prove::<Tools>("2025-11-25", json!({"tools": {}, "logging": off})).unwrap();
        assert!(proof.try_with::<Logging>().is_err());
        assert!(proof.record().warnings[0].contains("`logging`"));
    }
}

#[test]
fn peer_case_capability_is_array() {
    for on in [json!([]), json!([{"name": "status"}]), json!(true)] {
        let proof = prove::<Tools>("2024-11-05", json!({"tools": on})).unwrap();
        assert_eq!(proof.record().decision.effective, BTreeSet::from(["tools".to_owned()]));
        assert_eq!(proof.record().warnings.len(), 1);
    }
    for capabilities in [json!([]), json!(null)] {
        assert!(prove::<()>("2024-11-05", capabilities).unwrap().record().decision.effective.is_empty());
    }
}

#[test]
fn a_flag_is_on_only_when_true_and_only_under_its_parent() {
    for capabilities in [
        json!({"resources": {"subscribe": {}}}),
        json!({"resources": {"subscribe": "true"}}),
        json!({"resources": {}, "resources.subscribe": true}),
    ] {
        assert!(
            prove::<Resources>("2025-11-25", capabilities).unwrap().try_with::<ResourcesSubscribe>().is_err()
        );
    }
}

#[test]
fn peer_case_elicitation_form_subkey() {
    let modes = |revision, elicitation: Value| {
        let client =
            Advertisement::from_initialize_params(&hello(revision, json!({"elicitation": elicitation})));
        let proof: Proof<(), DefaultRevisions, ClientSide> =
            negotiate(&client, &Policy::allow_all()).unwrap();
        assert_eq!(proof.record().client.capabilities["elicitation"], elicitation);
        (proof.try_with::<ElicitationForm>().is_ok(), proof.try_with::<ElicitationUrl>().is_ok())
    };
    assert_eq!(modes("2025-06-18", json!({"form": {"applyDefaults": true}})), (true, false));
    assert_eq!(modes("2025-06-18", json!({"form": {}, "url": {}})), (true, false));
    assert_eq!(modes("2025-11-25", json!({})), (true, false));
    assert_eq!(modes("2025-11-25", json!({"url": {}})), (false, true));
}

#[test]
fn a_malformed_policy_refuses_every_peer() {
    let server = Advertisement::from_initialize_result(&greeting("2025-11-25", json!({"prompts": {}})));
    for policy in [
        Policy::allow_all().capabilities(["prompt"]),
        Policy::allow_all().resources(["file:///docs*"]),
        Policy::allow_all().resources(Allowlist::all().decline(["file:///secret"])),
    ] {
        let refused: Result<Proof<Prompts>, _> = negotiate(&server, &policy);
        assert!(refused.unwrap_err().to_string().starts_with("the policy is malformed"));
    }
    let mut stored = serde_json::to_value(Policy::allow_tools(["a"])).unwrap();
    assert_eq!(serde_json::from_value::<Policy>(stored.clone()).unwrap(), Policy::allow_tools(["a"]));
    stored["tools"] = json!({});
    assert!(
        serde_json::from_value::<Policy>(stored).is_err()
            && serde_json::from_value::<Policy>(json!({})).is_err()
    );
}

#[test]
fn the_effective_set_is_exactly_the_intersection_of_its_three_inputs() {
    let all: Vec<_> = caps::ALL.iter().filter(|info| info.role() == Role::Server).collect();
    let names = ["a", "b", "c", "d"];
    let mut random = Random(7);
    for _ in 0..2000 {
        let revision = Revision::ALL[random.below(Revision::ALL.len())];
        let (mut capabilities, mut advertised) = (json!({}), BTreeSet::new());
        for info in &all {
            if random.below(4) > 0 && info.parent().is_none_or(|parent| advertised.contains(parent)) {
                let keys = info.name().splitn(if info.parent() == Some("extensions") { 2 } else { 9 }, '.');
                *keys.fold(&mut capabilities, |place, key| &mut place[key]) =
                    if info.is_flag() { json!(true) } else { json!({}) };
                advertised.insert(info.name());
            }
        }
        let entries: Vec<_> = random.subset(&all).iter().map(|info| info.name()).collect();
        let (listed, allowed_tools) = (random.subset(&names), random.subset(&names));
        let server = match revision.has_handshake() {
            true => Advertisement::from_initialize_result(&greeting(revision.as_str(), capabilities)),
            false => Advertisement::from_discover_result(
                &json!({"supportedVersions": [revision], "capabilities": capabilities}),
            ),
        };
        let server = server.with_tools(listed.iter().map(|name| Tool::new(*name, json!({"type": "object"}))));
        let policy = Policy::allow_tools(allowed_tools.clone()).capabilities(entries.clone());
        let proof: Proof<()> = negotiate(&server, &policy).unwrap();

        let allowed =
            |name: &str| entries.iter().any(|entry| *entry == name || entry.starts_with(&format!("{name}.")));
        let expected = all.iter().filter(|info| {
            advertised.contains(info.name()) && info.exists_in(revision) && allowed(info.name())
        });
        let decision = &proof.record().decision;
        assert_eq!(decision.effective, expected.map(|info| info.name().to_owned()).collect());
        assert_eq!(decision.effective.len() + decision.excluded.len(), advertised.len());
        let tools =
            listed.iter().filter(|name| allowed_tools.contains(name) && decision.effective.contains("tools"));
        assert_eq!(decision.tools.allowed, tools.map(|name| (*name).to_owned()).collect());

        let stored: Record = serde_json::from_str(&serde_json::to_string(proof.record()).unwrap()).unwrap();
        assert_eq!(&stored.replay(), decision);
    }
}
