//! `contract!` and the library read a lock file with one reader, but each gives it its own type for a
//! tool. This checks that the two types agree.

#[path = "../macros/src/contract/locked_item.rs"]
mod locked_item;

use locked_item::LockedItem;
use mcp_typestate::Lock;
use mcp_typestate::protocol::Tool;
use mcp_typestate_common::lock::Document;
use serde_json::{Value, json};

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
            r#"{"$serde_json::private::x":1}"#,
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
            let (in_macro, in_library) =
                (Document::<LockedItem>::parse(&text, usize::MAX), Lock::parse(&text));
            assert_eq!(
                in_macro.is_ok(),
                in_library.is_ok(),
                "{text}\n{:?}\n{:?}",
                in_macro.err(),
                in_library.err()
            );
            if let (Ok(in_macro), Ok(in_library)) = (&in_macro, &in_library) {
                // A tool's marker pins the macro's JSON, and the contract's policy the library's.
                let pinned = in_macro
                    .tools
                    .approved
                    .values()
                    .map(|tool| serde_json::from_str(&tool.0.to_string()).unwrap());
                assert!(pinned.collect::<Vec<Tool>>().iter().eq(in_library.tools()), "{text}");
            }
            *(if in_macro.is_ok() { &mut accepted } else { &mut refused }) += 1;
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
