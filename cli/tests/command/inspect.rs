//! `inspect`, and what all commands share.

use serde_json::json;

use crate::support::{Project, tool};

fn the_table_gives_a_reason_for_all_that_is_off() {
    let project = Project::new();
    project.script("capabilities", json!({"tools": {}, "resources": {}, "logging": {}, "tasks": {}}));
    project.served("lock a.lock --allow list_projects --decline-capability logging").exits(0);
    project
        .served("inspect --lock a.lock")
        .exits(0)
        .prints("server `tracker` 1.0, at revision 2025-06-18")
        .prints("\ntools yes yes yes yes\n")
        .prints("\nlogging yes yes no no not allowed\n")
        .prints("\nresources.subscribe no yes no no not advertised\n")
        .prints("\ntasks yes no - no not in this revision (it exists in 2025-11-25")
        .prints("\nlist_projects yes yes yes yes\n")
        .prints("\nrename_project yes yes no no not allowed\n");
}

fn the_record_has_the_decision_in_both_eras() {
    for revision in ["2024-11-05", "2026-07-28"] {
        let record =
            Project::new().script("revisions", json!([revision])).served("inspect --json").exits(0).json();
        assert_eq!(record["revision"], revision);
        assert_eq!(record["effective"], json!(["resources", "tools"]));
        assert_eq!(record["tools"], json!({"allowed": ["list_projects", "rename_project"], "withheld": []}));
        assert_eq!(record["warnings"], json!([]));
    }
}

fn a_refusal_names_all_that_is_missing_and_has_a_record() {
    let project = Project::new();
    project
        .served("inspect --require tools,prompts,resources.subscribe")
        .exits(1)
        .prints("\nprompts no yes yes no required, but not advertised\n")
        .complains("`prompts` is not advertised; the capability `resources.subscribe` is not advertised");
    let record =
        project.served("inspect --json --revision 2025-11-25").exits(1).complains("2025-06-18").json();
    assert_eq!(record["missing"][0]["kind"], "revision");
}

fn bad_usage_starts_no_server() {
    let project = Project::new();
    for (words, complaint) in [
        ("inspect --json --require resources/subscribe", "is not a server capability"),
        ("inspect --revision 2025-01-01", "use one of 2024-11-05"),
        ("inspect --timeout 0", "above 0"),
        ("inspect --timeout nan", "above 0"),
        ("inspect --config a.json --server a", "cannot be used with"),
        ("inspect --server a", "--server"),
    ] {
        assert_eq!(project.served(words).exits(2).complains(complaint).stdout, "");
    }
    project.run("inspect").exits(2).complains("no server is named");
    assert!(!project.path("started.json").exists());
}

fn a_server_that_fails_is_status_3_and_has_a_record() {
    let project = Project::new();
    project.run("inspect -- ./absent").exits(3).complains("could not be started");
    project.script("replies", json!({"initialize": null}));
    project.served("inspect --timeout 0.2 --revision 2025-06-18").exits(3).complains("got no answer");
    project.script("crash", json!("no database"));
    let record = project.served("inspect --json").exits(3).complains("| no database").json();
    assert!(record["failure"].as_str().unwrap().contains("process ended"), "{record}");
    project.served("inspect --verbose").exits(3).complains("server: no database");
}

fn output_that_is_not_json_rpc_is_shown_on_standard_error() {
    let run = Project::new().script("banner", json!("Listening!")).served("inspect --json").exits(0);
    assert_eq!(run.json()["revision"], "2025-06-18");
    run.complains("not JSON-RPC: Listening!");
}

fn a_peers_control_characters_never_reach_the_output() {
    let hostile = "\u{1b}[2J\u{9b}\u{7f}\r\u{202e}";
    let project = Project::new();
    project.served("lock a.lock --allow-all").exits(0);
    let mut changed = tool("list_projects");
    changed[hostile] = hostile.into();
    project.script("name", hostile.into()).script("banner", hostile.into());
    project.script("tools", json!([changed, tool(hostile)]));
    project.script("capabilities", json!({"tools": {}, hostile: {}, "experimental": {hostile: {}}}));
    let result = json!({"content": [{"type": "text", "text": hostile}], "structuredContent": {"a": hostile}});
    project.script("replies", json!({"tools/call": {"result": result}}));

    let record = project.served("inspect --json");
    assert_eq!(record.json()["server"]["name"], hostile);
    project.write("record.json", &record.stdout);
    let commands = [
        "inspect --lock a.lock",
        "check a.lock",
        "call list_projects {}",
        "call --json list_projects {}",
        "call absent {}",
        "lock a.lock --allow absent",
        "lock a.lock --allow-all",
    ];
    for run in commands
        .map(|words| project.served(words))
        .into_iter()
        .chain([record, project.run("explain record.json")])
    {
        let output = run.stdout + &run.stderr;
        assert!(output.matches("[2J").count() > 1, "{output}");
        assert!(!output.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\r', '\u{202e}']), "{output:?}");
    }
}

fn each_help_has_examples() {
    let project = Project::new();
    for command in ["inspect", "lock", "check", "call", "explain"] {
        project
            .run(&format!("{command} --help"))
            .exits(0)
            .prints(&format!("Examples:\n mcp-typestate {command} "));
    }
}

trials! {
    the_table_gives_a_reason_for_all_that_is_off,
    the_record_has_the_decision_in_both_eras,
    a_refusal_names_all_that_is_missing_and_has_a_record,
    bad_usage_starts_no_server,
    a_server_that_fails_is_status_3_and_has_a_record,
    output_that_is_not_json_rpc_is_shown_on_standard_error,
    a_peers_control_characters_never_reach_the_output,
    each_help_has_examples,
}
