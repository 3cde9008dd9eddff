//! Extensions in `initialize`, and the programs, locks and records that were made without them.

use mcp_typestate::caps::{Resources, TasksExtension, Tools};
use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
use mcp_typestate::negotiation::{Change, Reason, Record};
use mcp_typestate::policy::{Allowlist, OnNew};
use mcp_typestate::protocol::{Object, Resource, RpcError};
use mcp_typestate::revision::{Revision, V2024_11_05};
use mcp_typestate::server::{Context, HandlerError, NoArguments};
use mcp_typestate::{Capability, Lock, Policy, Server, extension_method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Fake, at, client, reason, tapped, with};

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/ui", side = client, settings = Views, since = V2024_11_05)]
struct Apps;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Views {
    mime_types: Vec<String>,
}

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/skills", settings = SkillsSettings, since = V2024_11_05)]
struct Skills;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SkillsSettings {
    #[serde(default)]
    directory_read: bool,
}

#[derive(Serialize, Deserialize)]
struct ReadDirectory {
    uri: String,
}

#[derive(Serialize, Deserialize)]
struct Directory {
    resources: Vec<Resource>,
}

impl ExtensionRequest for ReadDirectory {
    const METHOD: ExtensionMethod = extension_method!("resources/directory/read");
    type Capability = Skills;
    type Result = Directory;
}

/// The same wire path as `Skills`, with no `since`.
#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/skills")]
struct StatelessSkills;

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/ui", side = client)]
struct StatelessApps;

const SKILL: &str = "skill://refunds/SKILL.md";

fn skills_server() -> Server {
    async fn read_directory(_: Context, request: ReadDirectory) -> Result<Directory, HandlerError> {
        match request.uri.as_str() {
            "skill://refunds" => Ok(Directory { resources: vec![Resource::new(SKILL, "refunds")] }),
            _ => Err(RpcError::invalid_params("this is not a directory").into()),
        }
    }
    Server::builder("s", "1")
        .resource(Resource::new(SKILL, "refunds"), |_: Context| async { Ok("Refund within 30 days.") })
        .extension::<Skills>(&SkillsSettings { directory_read: true })
        .on_request(read_directory)
        .build()
        .unwrap()
}

fn refunds() -> ReadDirectory {
    ReadDirectory { uri: "skill://refunds".into() }
}

/// A server of someone else's, at 2025-11-25.
fn offering(extensions: Value) -> Fake {
    Fake::handshake(json!({"tools": {}, "extensions": extensions}))
}

fn handshake_lock(approved: Value, declined: Value) -> Lock {
    let lock = json!({
        "lockVersion": 1, "revision": "2025-11-25", "tools": {},
        "capabilities": approved, "declinedCapabilities": declined,
    });
    Lock::parse(&lock.to_string()).unwrap()
}

async fn survey(fake: &Fake) -> Record {
    Record::clone(&client().connect::<Tools>(fake.start()).await.unwrap().record())
}

#[tokio::test(start_paused = true)]
async fn the_directory_method_of_skills_is_declared_and_called_in_every_revision() {
    let server = skills_server();
    for &revision in Revision::ALL {
        let client = at(revision).connect::<(Skills, Resources)>(server.in_memory()).await.unwrap();
        assert!(client.settings::<Skills>().unwrap().directory_read);
        let listed = client.request(refunds()).await.unwrap().resources;
        assert_eq!(client.resources_read(&listed[0].uri).await.unwrap().text(), "Refund within 30 days.");

        let stored: Record = serde_json::from_value(json!(*client.record())).unwrap();
        assert_eq!(stored.replay(), client.record().decision);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clients_extension_is_advertised_and_proven_in_every_revision() {
    async fn chart(cx: Context<Apps>, _: NoArguments) -> Result<String, HandlerError> {
        Ok(cx.settings::<Apps>()?.mime_types.concat())
    }
    let server = Server::builder("s", "1").tool("chart", "Draws.", chart).build().unwrap();
    let views = Views { mime_types: vec!["text/html;profile=mcp-app".into()] };
    for &revision in Revision::ALL {
        let host = at(revision).extension::<Apps>(&views).unwrap();
        let host = host.connect::<Tools>(server.in_memory()).await.unwrap();
        assert_eq!(host.tools_call("chart", ()).await.unwrap().text(), "text/html;profile=mcp-app");

        let plain = at(revision).connect::<Tools>(server.in_memory()).await.unwrap();
        assert!(plain.tools_call("chart", ()).await.is_err(), "{revision}");
    }
    let oldest = client().revision::<V2024_11_05>();
    oldest.connect::<Skills>(skills_server().in_memory()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_extensions_request_is_gated_by_its_capability_and_not_by_resource_rules() {
    let client = at(Revision::V2025_11_25).connect::<(Skills, Resources)>(skills_server().in_memory());
    let client = client.await.unwrap();
    let no_resources = client.restrict(Policy::allow_all().resources(Allowlist::none())).unwrap();
    assert_eq!(reason(no_resources.resources_read(SKILL).await), Reason::NotAllowed);
    assert_eq!(no_resources.request(refunds()).await.unwrap().resources.len(), 1);

    let policy = Policy::allow_all().revision(Revision::V2025_11_25).capabilities(["resources"]);
    let refused = with(policy).connect::<Skills>(skills_server().in_memory()).await.unwrap_err();
    assert!(refused.missing().iter().all(|refusal| refusal.reason == Reason::NotAllowed));
}

#[tokio::test(start_paused = true)]
async fn a_marker_without_since_stays_out_of_the_handshake() {
    let server = Server::builder("s", "1").extension::<StatelessSkills>(&Object::new()).build().unwrap();
    let (stream, sent, received) = tapped(&server);
    let host = at(Revision::V2025_11_25).extension::<StatelessApps>(&Object::new()).unwrap();
    host.connect::<()>(stream).await.unwrap();
    assert_eq!(sent.of("initialize")[0]["params"]["capabilities"], json!({}));
    assert_eq!(received.all()[0]["result"]["capabilities"], json!({}));

    let client = at(Revision::V2025_11_25).connect::<Skills>(skills_server().in_memory()).await.unwrap();
    assert!(client.try_with::<StatelessSkills>().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_path_with_two_markers_is_advertised_in_the_revisions_of_either() {
    let builder = Server::builder("s", "1").extension::<Skills>(&SkillsSettings { directory_read: false });
    let server = builder.extension::<StatelessSkills>(&Object::new()).build().unwrap();
    at(Revision::V2025_11_25).connect::<Skills>(server.in_memory()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_tasks_extension_keeps_its_own_revisions() {
    let fake = offering(json!({"io.modelcontextprotocol/tasks": {}}));
    let refused = client().connect::<TasksExtension>(fake.start()).await.unwrap_err();
    let missing: Vec<_> = refused.missing().iter().map(|item| (item.name.as_str(), item.reason)).collect();
    assert_eq!(missing, [(TasksExtension::NAME, Reason::NotInRevision)]);
}

#[tokio::test(start_paused = true)]
async fn a_lock_or_policy_that_allows_no_extension_withholds_them_without_drift_or_refusal() {
    let fake = offering(json!({"io.modelcontextprotocol/skills": {}}));
    let lock = handshake_lock(json!(["tools"]), json!([]));
    // A lock that was moved from 2026-07-28 keeps what it had declined there.
    let moved = handshake_lock(json!(["tools"]), json!(["extensions.a.b/c"]));
    assert_eq!(lock.drift(&survey(&fake).await), []);
    assert_eq!(moved.drift(&survey(&fake).await), []);

    for policy in [lock.policy(), moved.policy(), Policy::allow_all().capabilities(["tools"])] {
        let client = with(policy.on_new(OnNew::Refuse)).connect::<Tools>(fake.start()).await.unwrap();
        assert!(client.try_with::<Skills>().is_err());
        assert_eq!(lock.drift(&client.record()), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lock_that_approves_an_extension_reports_the_next_one() {
    let before = offering(json!({"io.modelcontextprotocol/skills": {}}));
    let mut lock = handshake_lock(json!(["tools"]), json!([]));
    lock.update(&survey(&before).await, |_| false);
    assert!(lock.approve_capability(Skills::NAME));
    assert_eq!(Lock::new(&survey(&before).await, |_| false), Some(lock.clone()));
    let strict = with(lock.policy().on_new(OnNew::Refuse));
    strict.clone().connect::<Skills>(before.start()).await.unwrap();

    let after = offering(json!({"io.modelcontextprotocol/skills": {}, "a.b/c": {}}));
    let drift = lock.drift(&survey(&after).await).into_iter().map(|drift| (drift.name, drift.change));
    assert_eq!(drift.collect::<Vec<_>>(), [("extensions.a.b/c".to_owned(), Change::Appeared)]);
    let refused = strict.connect::<Skills>(after.start()).await.unwrap_err();
    assert_eq!(refused.record().decision.unexpected[0].name, "extensions.a.b/c");
}

#[tokio::test(start_paused = true)]
async fn a_lock_that_moves_to_a_handshake_drops_the_extensions_that_are_not_offered_there() {
    let stateless = Fake::stateless(json!({"tools": {}, "extensions": {"a.b/both": {}, "a.b/new": {}}}));
    let mut lock = Lock::new(&survey(&stateless).await, |_| true).unwrap();
    let handshake = survey(&offering(json!({"a.b/both": {}}))).await;
    lock.update(&handshake, |_| true);
    assert_eq!(lock.capabilities().collect::<Vec<_>>(), ["extensions", "extensions.a.b/both", "tools"]);
    assert_eq!(lock.drift(&handshake), []);
}

#[test]
fn a_record_in_which_a_handshake_had_no_extensions_replays_to_its_own_decision() {
    let refusal = |name| json!({"kind": "capability", "name": name, "reason": "not_in_revision"});
    let refusals = ["extensions", "extensions.a.b/c"].map(refusal);
    let stored = json!({
        "recordVersion": 1, "role": "client",
        "client": {"revisions": ["2025-11-25", "2026-07-28"], "capabilities": {}},
        "server": {"revisions": ["2025-11-25"], "capabilities": {"extensions": {"a.b/c": {}}}, "handshake": true},
        "policy": Policy::allow_all(),
        "required": [{"kind": "capability", "name": "extensions"}, {"kind": "capability", "name": "extensions.a.b/c"}],
        "listed": {},
        "revision": "2025-11-25", "effective": [], "excluded": refusals, "provided": [],
        "tools": {"allowed": [], "withheld": []}, "prompts": {"allowed": [], "withheld": []},
        "missing": refusals, "unexpected": [], "warnings": [],
    });
    let record: Record = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(record.replay(), record.decision);
    assert_eq!(json!(record), stored);
}

#[tokio::test(start_paused = true)]
async fn a_contract_proves_an_extension_of_a_handshake() {
    mcp_typestate::contract!(mod skills = "tests/behaviour/skills.mcp.lock");
    let builder = with(skills::policy()).revision::<skills::Revision>();
    let client = builder.connect::<skills::Contract>(skills_server().in_memory()).await.unwrap();
    let settings = client.settings::<skills::caps::ExtensionsIoModelcontextprotocolSkills>().unwrap();
    assert_eq!(settings["directoryRead"], true);
}
