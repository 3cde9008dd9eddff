//! `call`.

use serde_json::{Value, json};

use crate::support::{Project, Run};

fn answering(reply: Value) -> Project {
    let project = Project::new();
    project.script("replies", json!({"tools/call": reply}));
    project
}

fn arguments_go_out_on_one_line_with_all_their_digits() {
    let project = Project::new();
    let arguments = " {\r\n  \"id\": 123456789012345678901234567890\n}\n";
    Run::from(project.served_command(["call", "list_projects", arguments]).output().unwrap()).exits(0);
    let wire = project.read("wire.jsonl");
    let call = wire.lines().find(|line| line.contains("tools/call")).unwrap();
    assert!(call.contains("123456789012345678901234567890"), "{call}");
}

fn text_is_printed_as_text_and_the_rest_as_json() {
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png"});
    let result =
        json!({"content": [{"type": "text", "text": "a\tb\nनमस्ते"}, image], "structuredContent": {"n": 1}});
    let project = answering(json!({"result": result}));
    let stdout = project.served("call list_projects {}").exits(0).stdout;
    let rest = stdout.strip_prefix("a\tb\nनमस्ते\n").unwrap();
    assert_eq!(serde_json::from_str::<Value>(rest).unwrap(), image);
    assert_eq!(project.served("call --json list_projects {}").exits(0).json(), result);

    let project = answering(json!({"result": {"content": [], "structuredContent": {"n": 1}}}));
    assert_eq!(project.served("call list_projects {}").exits(0).json(), json!({"n": 1}));
}

fn a_tool_that_fails_is_status_3() {
    answering(json!({"result": {"content": [{"type": "text", "text": "disk full"}], "isError": true}}))
        .served("call list_projects {}")
        .exits(3)
        .prints("disk full")
        .complains("`list_projects` reported a failure");
    answering(json!({"error": {"code": -32602, "message": "no id", "data": {"field": "id"}}}))
        .served("call list_projects {}")
        .exits(3)
        .complains("no id (JSON-RPC error -32602)\ndata: {\"field\":\"id\"}");
}

fn what_the_server_lacks_is_refused_and_not_sent() {
    let project = Project::new();
    project.served("call lsit {}").exits(1).complains("can be called: `list_projects`, `rename_project`");
    project.script("capabilities", json!({}));
    project.served("call list_projects {}").exits(1).complains("`tools` is not advertised");
    assert!(!project.read("wire.jsonl").contains("tools/call"));
}

fn arguments_that_are_no_object_start_no_server() {
    let project = Project::new();
    project.served("call list_projects {id:1}").exits(2).complains("line 1 column 2");
    project.served("call list_projects [1]").exits(2).complains("not an object");
    assert!(!project.path("started.json").exists());
}

trials! {
    arguments_go_out_on_one_line_with_all_their_digits,
    text_is_printed_as_text_and_the_rest_as_json,
    a_tool_that_fails_is_status_3,
    what_the_server_lacks_is_refused_and_not_sent,
    arguments_that_are_no_object_start_no_server,
}
