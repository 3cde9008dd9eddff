use serde_json::{Value, json};

use super::module_code;
use crate::contract::capabilities;
use crate::contract::lock::Lock;

fn parse(text: &str) -> Result<Lock, String> {
    Lock::parse(text, usize::MAX).map_err(|error| error.to_string())
}

pub(super) fn sample() -> Value {
    json!({
        "lockVersion": 1,
        "server": "notes",
        "revision": "2025-11-25",
        "capabilities": ["tools", "experimental.a.b"],
        "declinedCapabilities": ["prompts"],
        "tools": {"read": {
            "name": "read",
            "inputSchema": {"type": "object", "properties": {"a": {"type": "string"}, "b": {"enum": [1, 2]}}},
        }},
        "declinedTools": ["wipe"],
    })
}

#[test]
fn how_an_editor_saves_the_file_changes_nothing() {
    let generated = |text: &str| module_code(text, "").unwrap();
    let clean = sample().to_string();
    let saved = format!("\u{feff}{:#}\r\n", sample()).replace('\n', "\r\n");
    let (a, b) = (r#""a":{"type":"string"}"#, r#""b":{"enum":[1,2]}"#);
    let reordered = clean.replace(&format!("{a},{b}"), &format!("{b},{a}"));
    assert_ne!(reordered, clean);
    assert_eq!(generated(&saved), generated(&clean));
    assert_eq!(generated(&reordered), generated(&clean));
}

#[test]
fn a_refusal_gives_the_place() {
    let text = format!("{:#}", sample());
    let refusal = |old, new| parse(&text.replace(old, new)).unwrap_err();
    let line = 1 + text.lines().position(|line| line.contains("2025-11-25")).unwrap();
    assert!(refusal("2025-11-25", "2025").contains(&format!("at line {line} ")));
    assert!(refusal("\"string\"", "1e999").starts_with("the tool `read` is unusable (number out of range"));
    assert!(refusal("\"string\"", "1e999").contains("`inputSchema`"));
}

#[test]
fn a_contract_that_no_server_could_meet_is_refused() {
    let check = |approved: Value| {
        let mut lock = sample();
        lock["capabilities"] = approved;
        capabilities::check(&parse(&lock.to_string()).unwrap())
    };
    assert_eq!(check(json!(["tools.listChanged"])), Ok(()));
    assert!(check(json!([])).unwrap_err().contains("not the capability `tools`"));
    assert_eq!(check(json!(["tools", "extensions.a/b"])), Ok(()));
    assert!(
        check(json!(["tools", "extensions.io.modelcontextprotocol/tasks"]))
            .unwrap_err()
            .contains("does not exist in revision 2025-11-25")
    );
    assert!(check(json!(["tools", "prompts.listChanged"])).unwrap_err().contains("`prompts` is declined"));
}

#[test]
fn a_key_that_serde_json_reserves_is_refused() {
    let mut lock = sample();
    lock["tools"]["read"]["inputSchema"] = json!({"type": "object", "$serde_json::private::x": 1});
    assert!(parse(&lock.to_string()).unwrap_err().contains("which the JSON parser reserves"));
}
