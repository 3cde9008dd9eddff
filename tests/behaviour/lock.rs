//! Lock files as values and on disk.

use mcp_typestate::negotiation::{Advertisement, Change, Record, negotiate};
use mcp_typestate::{Lock, Policy, Proof};
use serde_json::{Value, json};

use crate::support::{greeting, tool};

fn seen(capabilities: Value, tools: impl IntoIterator<Item = Value>) -> Record {
    let tools = tools.into_iter().map(|tool| serde_json::from_value(tool).unwrap());
    let server =
        Advertisement::from_initialize_result(&greeting("2025-11-25", capabilities)).with_tools(tools);
    negotiate(&server, &Policy::allow_all()).map(|proof: Proof<()>| proof.record().clone()).unwrap()
}

fn read(limit: Value) -> Value {
    json!({"name": "read", "x-new": "a\u{202e}b", "inputSchema": {"type": "object", "maxProperties": limit}})
}

fn lock() -> Lock {
    Lock::new(&seen(json!({"tools": {}}), [tool("wipe"), read(json!(1))]), |tool| tool.name == "read")
        .unwrap()
}

#[test]
fn the_text_is_deterministic_and_shows_invisible_characters() {
    let expected = r#"{
  "lockVersion": 1,
  "server": "fake",
  "revision": "2025-11-25",
  "capabilities": [
    "tools"
  ],
  "declinedCapabilities": [],
  "tools": {
    "read": {
      "inputSchema": {
        "maxProperties": 1,
        "type": "object"
      },
      "name": "read",
      "x-new": "a\u202eb"
    }
  },
  "declinedTools": [
    "wipe"
  ]
}
"#;
    assert_eq!(lock().to_json(), expected);
    assert!(lock().drift(&seen(json!({"tools": {}}), [read(json!(1.0)), tool("wipe")])).is_empty());
}

#[test]
fn a_file_as_editors_save_it_is_the_same_lock() {
    let text = lock().to_json();
    let sorted_and_minified = serde_json::from_str::<Value>(&text).unwrap().to_string();
    for variant in
        [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.replace("  ", "\t"), sorted_and_minified]
    {
        assert_eq!(Lock::parse(&variant).unwrap().to_json(), text);
    }
}

#[test]
fn a_malformed_file_is_an_error_that_names_the_cause() {
    let text = lock().to_json();
    for (broken, cause) in [
        (String::new(), "line 1 column 0"),
        (text.replace("\"wipe\"", "\"wipe\","), "line 21 column 3"),
        (text.replace("\"lockVersion\": 1", "\"lockVersion\": 3, \"more\": 1"), "upgrade mcp-typestate"),
        (text.replace("declinedTools", "deniedTools"), "unknown field `deniedTools`"),
        (text.replace("2025-11-25", "2025-11-26"), "line 4"),
        (text.replace("\"wipe\"", "\"read\""), "`read` is both approved and declined"),
        (text.replace("\"read\": {", "\"red\": {"), "the tool `red` has the `name` `read`"),
        (text.replace("\"tools\": {", "\"tools\": {\"read\": {\"name\": \"read\"},"), "is there twice"),
        (text.replace("    \"tools\"\n", "\"tool\""), "`tool` is not a server capability"),
    ] {
        let message = Lock::parse(&broken).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(Lock::parse_at_most(&text, 100).unwrap_err().to_string().contains("larger than 100 bytes"));
}

#[test]
fn an_update_keeps_decisions_and_approves_only_what_it_is_told_to() {
    let (mut lock, upgraded) =
        (lock(), seen(json!({"tools": {}, "prompts": {}}), [tool("wipe"), read(json!(2)), tool("new")]));
    let drift = |lock: &Lock| {
        lock.drift(&upgraded).into_iter().map(|drift| (drift.name, drift.change)).collect::<Vec<_>>()
    };
    assert_eq!(
        drift(&lock),
        [("prompts", Change::Appeared), ("new", Change::Appeared), ("read", Change::Changed)]
            .map(|(name, change)| (name.to_owned(), change))
    );
    assert_eq!(lock.drift(&upgraded)[2].differences[0].to_string(), "inputSchema.maxProperties: 1 became 2");

    lock.update(&upgraded, |_| false);
    assert_eq!(drift(&lock), [("read".to_owned(), Change::Changed)]);
    assert_eq!(
        lock.declined_tools().chain(lock.declined_capabilities()).collect::<Vec<_>>(),
        ["new", "wipe", "prompts"]
    );
    lock.update(&upgraded, |tool| tool.name == "read");
    assert!(drift(&lock).is_empty() && lock.tools().count() == 1);
}

#[test]
fn writing_replaces_the_file_whole_and_reading_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mcp.lock");
    std::fs::write(&path, b"\xff\xfe{\0").unwrap();
    let message = Lock::read(&path).unwrap_err().to_string();
    assert!(message.contains("a.mcp.lock") && message.contains("save it as UTF-8"), "{message}");
    lock().write(&path).unwrap();
    assert_eq!(Lock::read(&path).unwrap(), lock());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_malformed_line_is_quoted() {
    let text = lock().to_json();
    for (old, new) in
        [(r#""lockVersion": 1,"#, r#""lockVersion": "1","#), (r#""server": "fake","#, "<<<<<<< HEAD")]
    {
        let error = Lock::parse(&text.replace(old, new)).unwrap_err();
        assert!(format!("{error:?}").contains(&format!("in `{new}`")), "{error}");
    }
}

#[test]
fn drift_can_show_its_differences() {
    let drift = lock().drift(&seen(json!({"tools": {}}), [read(json!(2))]));
    assert_eq!(
        format!("{:#}", drift[0]),
        "the tool `read` changed and is withheld\n  inputSchema.maxProperties: 1 became 2"
    );
}
