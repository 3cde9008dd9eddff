use mcp_typestate::TypedTool;
use mcp_typestate::protocol::CallToolResult;
use serde_json::{Value, json};

use crate::notes::search::{Output, OutputHit};
use crate::notes::{Search, SyncTool};
use crate::shaped::{List, Tree};

mcp_typestate::contract!(mod deep = "tests/contract/deep.mcp.lock");

// The deepest types stay within the compiler's recursion limit.
static_assertions::assert_impl_all!((deep::lists::Output, deep::maps::Output, deep::structs::Output): Send, Sync, Unpin);

fn output<T: TypedTool>(result: Value) -> Result<T::Output, String> {
    T::output(serde_json::from_str(&result.to_string()).unwrap()).map_err(|error| error.to_string())
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[test]
fn structured_content_comes_before_text() {
    let result =
        json!({"structuredContent": {"hits": [{"noteId": 1}]}, "content": [text(r#"{"hits": []}"#)]});
    assert_eq!(output::<Search>(result), Ok(Output { hits: vec![OutputHit::new(1)] }));
}

#[test]
fn without_it_json_in_any_text_block_is_read() {
    let result = json!({"content": [text("Found:"), text("1"), text(r#"["a"]"#)]});
    assert_eq!(output::<List>(result), Ok(vec!["a".to_owned()]));
    let error = output::<List>(json!({"content": [text("Nothing.")]})).unwrap_err();
    assert_eq!(error, "the result has neither `structuredContent` nor JSON text");
}

#[test]
fn habits_of_real_servers_are_forgiven() {
    let result = json!({"structuredContent": {"hits": [{"noteId": 1.0, "title": null, "new": true}]}});
    assert_eq!(output::<Search>(result), Ok(Output { hits: vec![OutputHit::new(1)] }));
}

#[test]
fn a_mismatch_names_its_place() {
    let result = json!({"structuredContent": {"hits": [{"noteId": 1}, {"noteId": 1.5}]}});
    assert_eq!(output::<Search>(result).unwrap_err(), "`hits.1.noteId` is not an integer that fits `i64`");
}

#[test]
fn without_an_output_schema_the_whole_result_is_given() {
    let result: CallToolResult = output::<SyncTool>(json!({"content": [text("done")]})).unwrap();
    assert_eq!(result.text(), "done");
}

#[test]
fn a_result_cannot_keep_a_recursive_union_backtracking() {
    let nested = |depth| (0..depth).fold(json!(0), |of, _| json!({"of": of, "y": 1}));
    let shallow = output::<Tree>(json!({"structuredContent": nested(8)})).unwrap();
    assert_eq!(serde_json::to_value(shallow).unwrap(), nested(8));
    let error = output::<Tree>(json!({"structuredContent": nested(100)})).unwrap_err();
    assert!(error.ends_with("fits its schema's unions in too many ways to try"), "{error}");
}

#[test]
fn a_whole_number_in_a_typed_result_is_read_exactly() {
    for (written, id) in [("6e4", 60_000), ("1e18", 10_i64.pow(18)), ("9007199254740993.0", (1 << 53) + 1)] {
        let json = format!(r#"{{"structuredContent":{{"hits":[{{"noteId":{written}}}]}}}}"#);
        let read = Search::output(serde_json::from_str(&json).unwrap()).unwrap();
        assert_eq!(read, Output { hits: vec![OutputHit::new(id)] });
    }
}

#[test]
fn a_null_that_the_schema_does_not_allow_leaves_the_text_to_be_read() {
    let result = json!({"structuredContent": null, "content": [text(r#"["a"]"#)]});
    assert_eq!(output::<List>(result), Ok(vec!["a".to_owned()]));
}
