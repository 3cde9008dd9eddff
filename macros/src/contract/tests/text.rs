use serde_json::json;

use super::tool_code;
use crate::contract::docs;

#[test]
fn a_description_can_only_be_text() {
    let description = "  <b>[a]\r\n\r\n    panic!()\n```\n# Title \u{202e}";
    let expected = "\\<b\\>\\[a\\]\n\npanic\\!\\(\\)\n\\`\\`\\`\n\\# Title \\\\u\\{202e\\}";
    assert_eq!(docs::prose(description), expected);
}

#[test]
fn a_name_cannot_end_its_code_span() {
    assert_eq!(docs::code("[a]\n\n<b>"), "`[a]\\n\\n<b>`");
    assert_eq!(docs::code("a`[b]"), "\"a\\`\\[b\\]\"");
}

#[test]
fn the_documentation_of_a_field_says_why_it_is_json() {
    let definition = json!({"inputSchema": {"properties": {"a": {"$ref": "other.json"}}}});
    let code = tool_code(&definition);
    assert!(code.contains("Untyped JSON, because its `$ref` is not a JSON pointer into the same schema."));
}
