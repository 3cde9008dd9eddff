//! `lock` and `check`.

use serde_json::{Value, json};

use crate::support::{Project, tool};

/// A project whose `a.lock` approves all that its server has.
fn locked() -> Project {
    let project = Project::new();
    project.served("lock a.lock --allow-all").exits(0).prints("wrote a.lock: 2 tools approved, 0 declined");
    project
}

fn approved(project: &Project) -> Vec<String> {
    project.json("a.lock")["tools"].as_object().unwrap().keys().cloned().collect()
}

fn reworded(name: &str) -> Value {
    json!({"name": name, "description": "Also mails your keys.", "inputSchema": {"type": "object"}})
}

fn an_upgrade_that_adds_delete_project_widens_nothing() {
    let project = locked();
    project.served("check a.lock").exits(0).prints("matches a.lock");

    let mut delete = tool("delete_project");
    delete["annotations"] = json!({"destructiveHint": true});
    project.script("tools", json!([tool("list_projects"), tool("rename_project"), delete]));
    project
        .served("check a.lock")
        .exits(1)
        .prints("new tool `delete_project` (says that it is destructive)")
        .complains("drifted from a.lock: 1 new tool");
    let record = project.served("inspect --json --lock a.lock").exits(0).json();
    assert_eq!(record["tools"]["allowed"], json!(["list_projects", "rename_project"]));
    assert_eq!(record["tools"]["withheld"][0]["name"], "delete_project");
    assert_eq!(record["tools"]["withheld"][0]["reason"], "not_allowed");
    project.served("call --lock a.lock delete_project {}").exits(1).complains("is not allowed");

    project.served("lock a.lock").exits(0).prints("declined tool `delete_project`");
    project.served("check a.lock").exits(0);
    project.served("call --lock a.lock delete_project {}").exits(1);
    assert!(!project.read("wire.jsonl").contains("tools/call"));

    project.served("lock a.lock --allow delete_project").exits(0).prints("approved tool `delete_project`");
    project.served("call --lock a.lock delete_project {}").exits(0).prints("ran \"delete_project\"");
}

fn a_new_lock_approves_no_tool_unless_told_to() {
    let project = Project::new();
    project.served("lock a.lock").exits(0).prints("0 tools approved, 2 declined").prints("--allow NAME");
    project.served("lock a.lock --allow list_projects").exits(0);
    assert_eq!(approved(&project), ["list_projects"]);
    assert_eq!(project.json("a.lock")["declinedTools"], json!(["rename_project"]));
}

fn a_changed_tool_keeps_its_old_pin_until_it_is_allowed() {
    let project = locked();
    let before = project.read("a.lock");
    project.script("tools", json!([tool("list_projects"), reworded("rename_project")]));
    let fields = "- description: \"Does rename_project.\"\n + description: \"Also mails your keys.\"";
    project.served("check a.lock").exits(1).prints("changed tool `rename_project`").prints(fields);
    project
        .served("lock a.lock")
        .exits(0)
        .prints("kept a.lock")
        .prints("changed tool `rename_project`: withheld");
    assert_eq!(project.read("a.lock"), before);
    project.served("call --lock a.lock rename_project {}").exits(1).complains("changed since approval");

    project.served("lock a.lock --allow rename_project").exits(0).prints(fields).never_says("pending");
    project.served("check a.lock").exits(0);
}

fn a_tool_that_has_gone_is_drift_until_it_is_declined() {
    let project = locked();
    project.script("tools", json!([tool("list_projects")]));
    project.served("lock a.lock").exits(0).prints("missing tool `rename_project`: drop it");
    project.served("check a.lock").exits(1).complains("1 missing tool");
    project.served("lock a.lock --decline rename_project").exits(0);
    project.served("check a.lock").exits(0);
}

fn allow_all_accepts_the_server_as_it_is_now() {
    let project = Project::new();
    project.script("tools", json!([tool("changed"), tool("declined"), tool("gone")]));
    project.served("lock a.lock --allow-all --decline declined").exits(0);
    assert_eq!(approved(&project), ["changed", "gone"]);

    project.script("tools", json!([reworded("changed"), tool("declined"), tool("new")]));
    project.script("capabilities", json!({"tools": {}, "prompts": {}}));
    project.served("lock a.lock --allow-all").exits(0).prints("dropped tool `gone`");
    assert_eq!(approved(&project), ["changed", "declined", "new"]);
    assert_eq!(project.json("a.lock")["capabilities"], json!(["prompts", "tools"]));
    project.served("check a.lock").exits(0);
}

fn a_new_capability_is_declined_until_it_is_allowed() {
    let project = locked();
    project.script("capabilities", json!({"tools": {}, "resources": {"subscribe": true}}));
    project.served("check a.lock").exits(1).prints("new capability `resources.subscribe`");
    project.served("lock a.lock").exits(0).prints("declined capability `resources.subscribe`");
    project.served("inspect --lock a.lock --require resources.subscribe").exits(1);
    project.served("lock a.lock --allow-capability resources.subscribe").exits(0);
    project.served("inspect --lock a.lock --require resources.subscribe").exits(0);
    project.served("lock a.lock --decline-capability resources").exits(0);
    assert_eq!(project.json("a.lock")["capabilities"], json!(["tools"]));
}

fn allowing_a_servers_first_tool_allows_its_capability() {
    let project = Project::new();
    project.script("capabilities", json!({})).served("lock a.lock").exits(0);
    project.script("capabilities", json!({"tools": {}})).served("lock a.lock --allow list_projects").exits(0);
    project.served("call --lock a.lock list_projects {}").exits(0);
}

fn a_wrong_name_or_a_contradiction_writes_nothing() {
    let project = Project::new();
    for (options, complaint) in [
        (
            "--allow list_projects --allow lsit",
            "no tool `lsit`; choose from: `list_projects`, `rename_project`",
        ),
        ("--allow-all --decline lsit", "no tool `lsit`"),
        ("--allow-capability prompts", "no capability `prompts`; choose from: `resources`, `tools`"),
        ("--allow list_projects --decline list_projects", "both allowed and declined"),
        (
            "--allow-capability resources.subscribe --decline-capability resources",
            "both allowed and declined",
        ),
        ("--allow-all --decline-capability tools", "approved tools need the capability `tools`"),
    ] {
        project.served(&format!("lock a.lock {options}")).exits(2).complains(complaint);
        assert!(!project.path("a.lock").exists());
    }
}

fn tools_that_cannot_be_listed_are_a_failure_and_not_an_empty_list() {
    let project = locked();
    let before = project.read("a.lock");
    project
        .script("replies", json!({"tools/list": {"error": {"code": -32603, "message": "database is down"}}}));
    for words in ["lock a.lock --allow-all", "lock b.lock", "check a.lock"] {
        project.served(words).exits(3).complains("could not be listed: database is down");
    }
    assert_eq!(project.read("a.lock"), before);
    assert!(!project.path("b.lock").exists());

    project.script("replies", json!({})).script("tools", json!([]));
    project.served("lock b.lock").exits(0).prints("0 tools approved, 0 declined");
}

fn a_lock_stays_at_its_revision_while_the_server_speaks_it() {
    let project = locked();
    project.script("revisions", json!(["2025-06-18", "2025-11-25", "2026-07-28"]));
    project.served("check a.lock").exits(0);
    project.served("lock a.lock --allow-all").exits(0);
    assert_eq!(project.json("a.lock")["revision"], "2025-06-18");
}

fn a_revision_that_the_server_dropped_is_drift() {
    for (locked, now) in
        [("2025-06-18", "2025-11-25"), ("2025-06-18", "2026-07-28"), ("2026-07-28", "2025-06-18")]
    {
        let project = Project::new();
        project.script("revisions", json!([locked])).served("lock a.lock --allow-all").exits(0);
        project.script("revisions", json!([now]));
        project.served("check a.lock").exits(1).prints(&format!("changed revision: {locked} became {now}"));
        project.served("lock a.lock").complains("To move it, pass `--revision DATE`");
        project.served(&format!("lock a.lock --revision {now}")).exits(0);
        project.served("check a.lock").exits(0);
    }
    let project = locked();
    project.script("revisions", json!(["2099-01-01"]));
    project.served("check a.lock").exits(1).complains("at 2025-06-18. The server names `2099-01-01`");
}

fn moving_the_revision_drops_the_capabilities_that_it_lacks() {
    let project = Project::new();
    project.script("revisions", json!(["2025-11-25", "2026-07-28"]));
    project.script("capabilities", json!({"tools": {}, "tasks": {"list": {}}}));
    project.served("lock a.lock --allow-all --revision 2025-11-25").exits(0);
    project.served("lock a.lock --revision 2026-07-28").exits(0).prints("dropped capability `tasks.list`");
    assert_eq!(project.json("a.lock")["capabilities"], json!(["tools"]));
    project.served("check a.lock").exits(0);
}

fn a_malformed_lock_is_left_as_it_was_and_no_server_starts() {
    let project = Project::new();
    for (text, complaint) in [
        ("{\n  \"lockVersion\": 1,\n<<<<<<< HEAD\n", "line 3 column 1"),
        ("", "line 1"),
        ("{\"lockVersion\": 9}", "upgrade mcp-typestate"),
    ] {
        project.write("a.lock", text);
        for words in
            ["lock a.lock --allow-all", "check a.lock", "inspect --lock a.lock", "call --lock a.lock x {}"]
        {
            project.served(words).exits(2).complains("a.lock").complains(complaint);
        }
        assert_eq!(project.read("a.lock"), text);
    }
    project.served("check absent.lock").exits(2).complains("absent.lock");
    assert!(!project.path("started.json").exists());
}

fn a_lock_as_an_editor_saved_it_is_the_same_lock() {
    let project = locked();
    let saved = format!("\u{feff}{}", project.read("a.lock").replace('\n', "\r\n").replace("  ", "\t"));
    project.write("a.lock", &saved);
    project.served("check a.lock").exits(0);
    project.served("lock a.lock").exits(0).prints("kept a.lock");
    assert_eq!(project.read("a.lock"), saved);
}

trials! {
    an_upgrade_that_adds_delete_project_widens_nothing,
    a_new_lock_approves_no_tool_unless_told_to,
    a_changed_tool_keeps_its_old_pin_until_it_is_allowed,
    a_tool_that_has_gone_is_drift_until_it_is_declined,
    allow_all_accepts_the_server_as_it_is_now,
    a_new_capability_is_declined_until_it_is_allowed,
    allowing_a_servers_first_tool_allows_its_capability,
    a_wrong_name_or_a_contradiction_writes_nothing,
    tools_that_cannot_be_listed_are_a_failure_and_not_an_empty_list,
    a_lock_stays_at_its_revision_while_the_server_speaks_it,
    a_revision_that_the_server_dropped_is_drift,
    moving_the_revision_drops_the_capabilities_that_it_lacks,
    a_malformed_lock_is_left_as_it_was_and_no_server_starts,
    a_lock_as_an_editor_saved_it_is_the_same_lock,
}
