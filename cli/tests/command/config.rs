//! `--config`.

use std::fs;

use serde_json::json;

use crate::scripted::FLAG;
use crate::support::{Project, Run, server_program};

const SECRET: &str = "s3cret-t0ken";
const INSPECT: &str = "inspect --json --config host.json --server tracker";

fn clean() -> String {
    let entry =
        json!({"command": server_program(), "args": [FLAG, "two words", 8080], "env": {"TOKEN": SECRET}});
    serde_json::to_string_pretty(&json!({"mcpServers": {"tracker": entry, "other": 5}, "theme": "dark"}))
        .unwrap()
}

fn a_file_as_hosts_and_editors_save_it_starts_the_same_server() {
    for text in [
        clean(),
        format!("\u{feff}{}", clean().replace('\n', "\r\n")),
        clean().replace("mcpServers", "servers"),
        format!("{{\"mcp\": {}}}", clean().replace("mcpServers", "servers")),
        format!("// ours\n{}", clean().replace("8080", "8080, /* the port */")),
    ] {
        let project = Project::new();
        project.write("host.json", text);
        project.run(INSPECT).exits(0).never_says(SECRET);
        assert_eq!(project.json("started.json"), json!({"token": SECRET, "args": ["two words", "8080"]}));
    }
}

fn placeholders_and_the_folder_are_applied() {
    let project = Project::new();
    [".vscode", "data"].iter().for_each(|folder| fs::create_dir(project.path(folder)).unwrap());
    project.write("data/script.json", project.read("script.json"));
    let entry = json!({
        "command": server_program(),
        "args": [FLAG, "${UNSET_IN_TESTS:-fallback}", "<${OUTER}>", "${1}"],
        "env": {"TOKEN": "${env:OUTER}"},
        "cwd": "${workspaceFolder}/data",
    });
    project.write(".vscode/mcp.json", json!({"servers": {"tracker": entry}}).to_string());
    let mut command = project.command("inspect --config .vscode/mcp.json --server tracker".split(' '));
    Run::from(command.env("OUTER", "x").output().unwrap()).exits(0);
    assert_eq!(project.json("data/started.json"), json!({"token": "x", "args": ["fallback", "<x>", "${1}"]}));
}

fn a_malformed_file_gives_its_place_and_no_value() {
    let project = Project::new();
    for (entry, complaint) in [
        (r#"{"command": "x", "env": "s3cret-t0ken"}"#, "line 2 column 25, `env` must be an object"),
        (r#"{"command": "x", "env": {"A": ["s3cret-t0ken"]}}"#, "each value of `env` must be a string"),
        (r#"{"command": "x", "env": {"A": s3cret-t0ken}}"#, "line 2 column 31"),
        (r#"{"command": "x", "args": ["a" "b"]}"#, "line 2"),
        (r#"{"command": "x", "args": "a b"}"#, "`args` must be an array"),
        (r#"{"command": "x", "command": "y"}"#, "`command` is there a second time"),
        (r#"{"command": "x"}, "tracker": {"command": "y"}"#, "the server is there a second time"),
        (r#"{"command": "x", "args": ["${input:key}"]}"#, "only the editor can fill in"),
        (r#"{"command": "${UNSET_IN_TESTS}"}"#, "`UNSET_IN_TESTS` is used but not set"),
        (r#"{"command": "x", "envFile": ".env"}"#, "`envFile` is not read"),
        (r#"{“command”: "x"}"#, "at '“'"),
        (r#"{"command": "x", "args": ["a\u0000"]}"#, "line 2 column 27, there is a NUL character"),
        (r#"{"command": ""}"#, "`command` is empty"),
        (r#"{"cmd": "x"}"#, "there is no `command`"),
    ] {
        let text = format!("{{\"mcpServers\": {{\"tracker\":\n{entry}}}}}");
        project.write("host.json", &text);
        project.run(INSPECT).exits(2).complains("host.json").complains(complaint).never_says("s3cret");
        assert_eq!(project.read("host.json"), text);
    }
    project.write("host.json", format!("```json\n{}\n```", clean()));
    project.run(INSPECT).exits(2).complains("Markdown code fence");
    project.write("host.json", clean().encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.run(INSPECT).exits(2).complains("save it as UTF-8");
}

fn an_unknown_server_lists_the_known_ones() {
    let project = Project::new();
    project.write("host.json", clean());
    project.run("inspect --config host.json --server trakcer").exits(2).complains("`other`, `tracker`");
    project.run("call x {} --config host.json").exits(2).complains("needs `--server NAME`");
}

fn a_secret_that_the_server_repeats_is_hidden() {
    let project = Project::new();
    project.script("crash", json!("rejected")).write("host.json", clean());
    project.run(&format!("{INSPECT} --verbose")).exits(3).complains("rejected <redacted>").never_says(SECRET);
}

trials! {
    a_file_as_hosts_and_editors_save_it_starts_the_same_server,
    placeholders_and_the_folder_are_applied,
    a_malformed_file_gives_its_place_and_no_value,
    an_unknown_server_lists_the_known_ones,
    a_secret_that_the_server_repeats_is_hidden,
}
