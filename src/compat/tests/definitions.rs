//! The fields around the schemas.

use serde_json::Value;

use super::{Kind, assert_table, compare, parse};

fn assert_kind(kind: Kind, table: &str) {
    assert_table(table, "", |approved, live| compare(kind, &approved, &live));
}

#[test]
fn tools() {
    assert_kind(Kind::Tool, "
        {'description': 'a'} => {'title': 'b', 'icons': []} => wording text-changed description; wording text-changed icons; wording text-changed title
        {'name': 'a'} => {'name': 'b'} => breaking renamed name
        {} => {'_meta': {}, 'annotations': {}, 'execution': {}, 'inputSchema': {'type': 'object'}} => none
        {'_meta': {'ui': {'a': 1, 'b': 1}}} => {'_meta': {'ui': {'a': 2, 'b': 1}}} => sensitive unknown-field-changed _meta.ui.a
        {} => {'future': {}} => sensitive unknown-field-changed future
        {} => {'outputSchema': {'type': 'object'}} => compatible output-schema-added outputSchema
        {'outputSchema': {'type': 'object'}} => {} => breaking output-schema-removed outputSchema
    ");
}

#[test]
fn hints() {
    let tool = |hints: Value| serde_json::json!({"annotations": hints});
    let table = "
        {} => {'readOnlyHint': false, 'destructiveHint': true, 'idempotentHint': false, 'openWorldHint': true} => none
        {} => {'readOnlyHint': true, 'openWorldHint': false} => compatible hint-no-less-safe openWorldHint; compatible hint-no-less-safe readOnlyHint
        {'readOnlyHint': true} => {} => sensitive hint-less-safe readOnlyHint
        {'destructiveHint': false} => {} => sensitive hint-less-safe destructiveHint
        {'idempotentHint': true} => {'idempotentHint': false} => sensitive hint-less-safe idempotentHint
        {'openWorldHint': false} => {'openWorldHint': true} => sensitive hint-less-safe openWorldHint
        {'readOnlyHint': true, 'destructiveHint': false} => {'readOnlyHint': true} => compatible hint-no-less-safe destructiveHint
        {'readOnlyHint': true, 'destructiveHint': false} => {'readOnlyHint': true, 'destructiveHint': true} => sensitive hint-less-safe destructiveHint
        {} => {'readOnlyHint': 'true'} => sensitive unknown-field-changed readOnlyHint
        {'title': 'a'} => {'costHint': 1} => sensitive unknown-field-changed costHint; wording text-changed title
    ";
    assert_table(table, "annotations.", |approved, live| compare(Kind::Tool, &tool(approved), &tool(live)));
}

#[test]
fn task_support() {
    let tool = |support: Value| serde_json::json!({"execution": {"taskSupport": support}});
    let table = "
        'forbidden' => 'optional' => compatible task-support-changed taskSupport
        'required' => 'optional' => compatible task-support-changed taskSupport
        'optional' => 'required' => breaking task-support-changed taskSupport
        'optional' => 'forbidden' => breaking task-support-changed taskSupport
        'forbidden' => 'required' => breaking task-support-changed taskSupport
        'forbidden' => 'sometimes' => unknown task-support-changed taskSupport
    ";
    assert_table(table, "execution.", |approved, live| compare(Kind::Tool, &tool(approved), &tool(live)));
    assert_kind(Kind::Tool, "{} => {'execution': {'taskSupport': 'forbidden'}} => none");
}

#[test]
fn prompts() {
    let prompt = |arguments: Value| serde_json::json!({"arguments": arguments});
    let table = "
        [{'name': 'a'}, {'name': 'b'}] => [{'name': 'b', 'required': false}, {'name': 'a'}] => none
        [{'name': 'a'}] => [{'name': 'b'}] => breaking argument-removed a; compatible argument-added b
        [] => [{'name': 'a', 'required': true}] => breaking argument-required a
        [{'name': 'a'}] => [{'name': 'a', 'required': true}] => breaking argument-required a.required
        [{'name': 'a', 'required': true}] => [{'name': 'a'}] => compatible argument-optional a.required
        [{'name': 'a'}] => [{'name': 'a', 'description': 'x', 'y': 1}] => wording text-changed a.description; sensitive unknown-field-changed a.y
        [{'name': 'a'}] => [{'name': 'a', 'required': true}, {'name': 'a'}] => unknown not-proven arguments
    ";
    assert_table(table, "arguments.", |approved, live| {
        compare(Kind::Prompt, &prompt(approved), &prompt(live))
    });
    assert_kind(Kind::Prompt, "{} => {'arguments': []} => none");
}

#[test]
fn templates() {
    assert_kind(Kind::Template, "
        {'name': 'a'} => {'name': 'b'} => wording text-changed name
        {'uriTemplate': 'a://{x}'} => {'uriTemplate': 'a://{y}'} => breaking renamed uriTemplate
        {} => {'mimeType': 'text/plain'} => compatible mime-type-added mimeType
        {'mimeType': 'text/plain'} => {} => breaking mime-type-changed mimeType
        {'annotations': {'audience': ['user', 'assistant']}} => {'annotations': {'audience': ['assistant', 'user']}} => none
        {'annotations': {'audience': ['user']}} => {} => sensitive audience-changed annotations.audience
        {} => {'annotations': {'lastModified': '2025'}} => wording text-changed annotations.lastModified
    ");
}

#[test]
fn a_pointer_leads_into_the_approved_definition() {
    let pointers = |kind, approved, live| -> Vec<_> {
        compare(kind, &parse(approved), &parse(live))
            .into_iter()
            .map(|difference| difference.pointer)
            .collect()
    };
    let approved = "{'inputSchema': {'properties': {'a': {'$ref': '#/$defs/x~1y'}}, '$defs': {'x/y': {'title': 'p', 'default': 1}}}}";
    let live =
        "{'annotations': {'title': 't'}, 'inputSchema': {'properties': {'a': {'title': 'q', 'default': 2}}}}";
    let inner = |keyword| Some(format!("/inputSchema/$defs/x~1y/{keyword}"));
    assert_eq!(
        pointers(Kind::Tool, approved, live),
        [Some("/annotations/title".to_owned()), inner("default"), inner("title")]
    );

    let approved = "{'arguments': [{'name': 'a'}, {'name': 'b'}]}";
    let live = "{'arguments': [{'name': 'b', 'description': 'x'}, {'name': 'a'}]}";
    assert_eq!(pointers(Kind::Prompt, approved, live), [Some("/arguments/1/description".to_owned())]);
}
