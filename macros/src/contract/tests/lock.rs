use mcp_typestate::revision::Revision;
use mcp_typestate::{Role, caps};
use serde_json::{Value, json};

use crate::contract::lock::Lock;
use crate::contract::{capabilities, module};

fn sample() -> Value {
    json!({
        "lockVersion": 1,
        "server": "notes",
        "revision": "2025-11-25",
        "capabilities": ["tools", "experimental.a.b"],
        "declinedCapabilities": ["prompts"],
        "tools": {"read": {
            "name": "read",
            "title": "Read",
            "description": "Reads.",
            "inputSchema": {"type": "object", "properties": {"a": {"type": "string"}, "b": {"enum": [1, 2]}}},
            "outputSchema": {},
            "annotations": {
                "title": "Read", "readOnlyHint": true, "destructiveHint": false,
                "idempotentHint": true, "openWorldHint": false, "other": 1,
            },
            "execution": {"taskSupport": "optional"},
            "icons": [{"src": "data:,", "mimeType": "image/png", "sizes": ["any"], "theme": "dark"}],
            "_meta": {},
            "other": 1,
        }},
        "declinedTools": ["wipe"],
    })
}

fn pointers(value: &Value, here: String, found: &mut Vec<String>) {
    match value {
        Value::Object(entries) => {
            entries.iter().for_each(|(key, value)| pointers(value, format!("{here}/{key}"), found))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{here}/{index}"), found)),
        _ => {}
    }
    found.push(here);
}

#[test]
fn the_macro_and_the_library_accept_the_same_files() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let mut replacements = Vec::from(
        [
            "null",
            "true",
            "2",
            "1e999",
            "[]",
            "{}",
            r#""x""#,
            r#""read""#,
            r#""tools""#,
            r#""roots""#,
            r#""\ud800""#,
            r#"1,"x":1"#,
            "",
        ]
        .map(String::from),
    );
    replacements.extend((122..130).map(nested));
    let mut places = Vec::new();
    pointers(&sample(), String::new(), &mut places);

    let (mut accepted, mut refused) = (0, 0);
    for place in places {
        let mut holed = sample();
        let old = std::mem::replace(holed.pointer_mut(&place).unwrap(), json!("HOLE"));
        let (holed, key) = (holed.to_string(), place.rsplit('/').next().unwrap());
        let twice = format!("{old},\"{key}\":{old}");
        let replaced = replacements.iter().chain([&twice]).map(|new| holed.replace("\"HOLE\"", new));
        let renamed = holed.replace(&format!("\"{key}\":\"HOLE\""), &format!("\"renamed\":{old}"));
        for text in replaced.chain([renamed]) {
            let (ours, theirs) = (Lock::parse(&text), mcp_typestate::Lock::parse(&text));
            assert_eq!(ours.is_ok(), theirs.is_ok(), "{text}\n{:?}\n{:?}", ours.err(), theirs.err());
            *(if ours.is_ok() { &mut accepted } else { &mut refused }) += 1;
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}

#[test]
fn the_table_of_capabilities_is_that_of_the_library() {
    let theirs = caps::ALL.iter().filter(|info| info.role() == Role::Server).map(|info| {
        (
            info.name(),
            (0..Revision::ALL.len()).filter(|index| info.exists_in(Revision::ALL[*index])).collect(),
        )
    });
    let ours = capabilities::CORE.map(|(path, _, revisions)| (path, revisions.collect::<Vec<_>>()));
    assert_eq!(ours.to_vec(), theirs.collect::<Vec<_>>());
}

#[test]
fn how_an_editor_saves_the_file_changes_nothing() {
    let generated = |text: &str| module::expand(&Lock::parse(text).unwrap(), "lock").to_string();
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
    let refusal = |old, new| Lock::parse(&text.replace(old, new)).unwrap_err();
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
        capabilities::check(&Lock::parse(&lock.to_string()).unwrap())
    };
    assert_eq!(check(json!(["tools.listChanged"])), Ok(()));
    assert!(check(json!([])).unwrap_err().contains("not the capability `tools`"));
    assert!(
        check(json!(["tools", "extensions.a/b"]))
            .unwrap_err()
            .contains("does not exist in revision 2025-11-25")
    );
    assert!(check(json!(["tools", "prompts.listChanged"])).unwrap_err().contains("`prompts` is declined"));
}
