//! Files as users have stored them. Every release must open them whole, so never edit or remove one.

use mcp_typestate::negotiation::{Reason, Record};
use mcp_typestate::policy::Accept;
use mcp_typestate::revision::Revision;
use mcp_typestate::{Lock, ProjectLock};
use serde_json::Value;

const LOCK: &str = include_str!("stored/version-1.mcp.lock");
const LOCK_2: &str = include_str!("stored/version-2.mcp.lock");
const PROJECT_2: &str = include_str!("stored/version-2.project.mcp.lock");
const RECORD: &str = include_str!("stored/version-1.record.json");
const RECORD_2: &str = include_str!("stored/version-2.record.json");

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_lock_file_of_version_1_opens_whole() {
    let lock = Lock::parse(LOCK).unwrap();
    assert_eq!(lock.revision(), Revision::V2026_07_28);
    assert_eq!(lock.tools().map(|tool| &tool.name).collect::<Vec<_>>(), ["add_note", "search_notes"]);
    assert_eq!(lock.declined_tools().collect::<Vec<_>>(), ["delete_note"]);
    assert_eq!(json(&lock.to_json()), json(LOCK));
}

#[cfg(feature = "contract")]
#[test]
fn a_lock_file_of_version_1_is_a_contract() {
    mcp_typestate::contract!(mod notes = "tests/stored/version-1.mcp.lock");
    assert_eq!(serde_json::to_value(notes::SearchNotes::new("milk")).unwrap(), json(r#"{"query": "milk"}"#));
}

#[test]
fn a_lock_file_of_version_2_opens_whole() {
    let lock = Lock::parse(LOCK_2).unwrap();
    assert_eq!((lock.version(), lock.accept()), (2, Accept::Wording));
    assert_eq!(lock.instructions(), Some("Search before you add a note."));
    assert!(lock.exemptions().eq(["tools.search_notes.description"]));
    assert!(lock.client_capabilities().eq(["elicitation", "elicitation.form"]));
    assert!(lock.prompts().map(|prompt| &prompt.name).eq(["summarize"]));
    assert!(lock.resource_templates().map(|template| &template.uri_template).eq(["note://{id}"]));
    assert_eq!(json(&lock.to_json()), json(LOCK_2));
}

#[test]
fn a_projects_lock_file_of_version_2_opens_whole() {
    let project = ProjectLock::parse(PROJECT_2).unwrap();
    assert!(project.iter().map(|(name, lock)| (name, lock.version())).eq([("notes", 2), ("old-notes", 1)]));
    assert_eq!(json(&project.to_json()), json(PROJECT_2));
}

#[test]
fn a_record_of_version_1_opens_whole_and_replays() {
    let record: Record = serde_json::from_str(RECORD).unwrap();
    assert_eq!(serde_json::to_value(&record).unwrap(), json(RECORD));
    assert_eq!(record.replay(), record.decision);
    let withheld = &record.decision.tools.withheld[0];
    assert_eq!((withheld.name.as_str(), withheld.reason), ("delete_note", Reason::NotAllowed));
}

#[test]
fn a_record_of_version_2_opens_whole_and_replays() {
    let record: Record = serde_json::from_str(RECORD_2).unwrap();
    assert_eq!(serde_json::to_value(&record).unwrap(), json(RECORD_2));
    assert_eq!(record.replay(), record.decision);
    assert!(record.accepted_changes.iter().map(|change| &change.name).eq(["search_notes", "instructions"]));
    assert!(record.decision.tools.allowed.contains("search_notes"));
    assert_eq!(record.decision.prompts.withheld[0].reason, Reason::ChangedSinceApproval);
    assert!(record.decision.templates.withheld[0].is_new);
}

#[test]
fn the_digests_of_version_1_still_match_its_definitions() {
    let (lock, record) = (Lock::parse(LOCK).unwrap(), serde_json::from_str::<Record>(RECORD).unwrap());
    assert_eq!(lock.drift(&record), []);
}
