//! The keys of a config file that restrict a server.

use serde_json::json;

use crate::hosts::{CODEX, CURSOR, GEMINI, UNKNOWN, VS_CODE, ZED, entry, inspect, run, write};
use crate::support::Project;

fn a_sandboxed_or_remote_server_is_refused() {
    for (file, keys, complaint) in [
        (VS_CODE, json!({"sandboxEnabled": true}), "`sandboxEnabled` asks for a sandbox"),
        (VS_CODE, json!({"sandboxEnabled": "true"}), "`sandboxEnabled` asks for a sandbox"),
        (UNKNOWN, json!({"sandbox": {"network": {}}}), "`sandbox` asks for a sandbox"),
        (CURSOR, json!({"envFile": ".env"}), "`envFile` is not read"),
        (CODEX, json!({"experimental_environment": "remote"}), "run somewhere else"),
        (CODEX, json!({"environment_id": "box"}), "run somewhere else"),
        (UNKNOWN, json!({"type": "http"}), "needs a `url`"),
    ] {
        let project = Project::new();
        inspect(&project, file, keys, &[]).exits(2).complains(complaint);
        assert!(!project.path("started.json").exists());
    }
    for (sandbox, status) in
        [(json!("docker"), 2), (json!({"enabled": true}), 2), (json!({"enabled": false}), 0)]
    {
        let project = Project::new();
        write(&project, GEMINI, json!({}), json!({"tools": {"sandbox": sandbox}}));
        run(&project, "inspect", GEMINI.0, &[]).exits(status);
    }
    let keys = json!({"sandboxEnabled": false, "sandbox": {"network": {}}});
    assert_eq!(inspect(&Project::new(), VS_CODE, keys, &[]).exits(0).stderr, "");
}

fn a_server_that_is_turned_off_is_refused() {
    for (file, keys, settings, complaint) in [
        (CODEX, json!({"enabled": false}), json!({}), "turned off by `enabled`"),
        (ZED, json!({"enabled": false}), json!({}), "turned off by `enabled`"),
        (ZED, json!({"enabled": "no"}), json!({}), "must be true or false"),
        (ZED, json!({}), json!({"disable_ai": true}), "turned off by `disable_ai`"),
        (VS_CODE, json!({}), json!({"chat.mcp.access": "none"}), "turned off by `chat.mcp.access`"),
        (GEMINI, json!({}), json!({"mcp": {"excluded": ["tracker"]}}), "turned off by `mcp.excluded`"),
        (GEMINI, json!({}), json!({"mcp": {"allowed": ["other"]}}), "turned off by `mcp.allowed`"),
    ] {
        let project = Project::new();
        write(&project, file, keys, settings);
        run(&project, "inspect", file.0, &[]).exits(2).complains(complaint);
        assert!(!project.path("started.json").exists());
    }
    let project = Project::new();
    let projects = json!({project.path("").to_str().unwrap(): {"disabledMcpServers": ["tracker"]}});
    project.write(
        ".claude.json",
        json!({"mcpServers": {"tracker": entry(json!({}))}, "projects": projects}).to_string(),
    );
    run(&project, "inspect", ".claude.json", &[]).exits(2).complains("turned off by `disabledMcpServers`");
}

fn a_key_that_is_not_applied_gets_a_warning() {
    let project = Project::new();
    inspect(&project, UNKNOWN, json!({"disabled": true}), &[])
        .exits(0)
        .complains("is `disabled` for its host");
    inspect(&project, UNKNOWN, json!({"readOnly": true}), &[]).exits(0).complains("`readOnly` is not known");
    let harmless = json!({"trust": true, "timeout": 5, "description": "", "disabled": false});
    assert_eq!(inspect(&project, GEMINI, harmless, &[]).exits(0).stderr, "");
}

fn a_tool_that_the_file_leaves_out_is_withheld() {
    let (kept, left_out) = ("list_projects", "rename_project");
    let profile = |name: &str, tools| json!({"agent": {"default_profile": name, "profiles": {name: {"context_servers": {"tracker": {"tools": tools}}}}}});
    for (file, keys, settings) in [
        (GEMINI, json!({"includeTools": [kept]}), json!({})),
        (
            GEMINI,
            json!({"includeTools": ["list_projects(a)", left_out], "excludeTools": [left_out]}),
            json!({}),
        ),
        (GEMINI, json!({}), json!({"tools": {"exclude": ["mcp_tracker_rename_project"]}})),
        (CODEX, json!({"enabled_tools": [kept]}), json!({})),
        (
            CODEX,
            json!({"disabled_tools": [left_out], "tools": {kept: {"approval_mode": "prompt"}}}),
            json!({}),
        ),
        (ZED, json!({}), profile("write", json!({left_out: false}))),
        (ZED, json!({}), profile("careful", json!({kept: true}))),
        (UNKNOWN, json!({"disabledTools": [left_out]}), json!({})),
        (UNKNOWN, json!({"tools": [kept]}), json!({})),
    ] {
        let project = Project::new();
        write(&project, file, keys, settings);
        let run = |words| run(&project, words, file.0, &[]);
        assert_eq!(run("inspect --json").exits(0).json()["tools"]["allowed"], json!([kept]), "{file:?}");
        run("call rename_project {}").exits(1).complains("leaves out the tool `rename_project`");
        assert!(!project.read("wire.jsonl").contains("tools/call"));
        run("call list_projects {}").exits(0);
    }
}

fn a_lock_cannot_bring_back_a_tool_that_the_file_leaves_out() {
    let project = Project::new();
    write(&project, GEMINI, json!({"excludeTools": ["rename_project"]}), json!({}));
    let run = |words| run(&project, words, GEMINI.0, &[]);
    run("lock a.lock --allow rename_project").exits(2).complains("leaves out the tool");
    run("lock a.lock --allow-all").exits(0).prints("declined tool `rename_project`");
    run("check a.lock").exits(0);

    project.served("lock a.lock --allow-all").exits(0).prints("2 tools approved");
    assert_eq!(
        run("inspect --json --lock a.lock").exits(0).json()["tools"]["allowed"],
        json!(["list_projects"])
    );
    run("call --lock a.lock rename_project {}").exits(1);
    project.served("lock a.lock --decline list_projects").exits(0);
    run("call --lock a.lock list_projects {}").exits(1);
}

trials! {
    a_sandboxed_or_remote_server_is_refused,
    a_server_that_is_turned_off_is_refused,
    a_key_that_is_not_applied_gets_a_warning,
    a_tool_that_the_file_leaves_out_is_withheld,
    a_lock_cannot_bring_back_a_tool_that_the_file_leaves_out,
}
