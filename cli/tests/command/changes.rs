//! The report of `diff` and `check`, and `check` with a folder of consumers.

use serde_json::{Value, json};

use crate::support::{Project, Run, tool};

const LONG: &str = "Reads the whole of the given file as text, in any encoding, and returns it to you.";

fn tools(description: &str, required: &[&str]) -> Vec<Value> {
    let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": required});
    vec![
        json!({"name": "a_read", "description": description, "inputSchema": {"type": "object"}}),
        json!({"name": "z_close", "inputSchema": schema}),
    ]
}

/// From `old.lock` to `new.lock` and the server, one tool is reworded, one is new and one breaks.
fn upgraded() -> Project {
    let project = Project::new();
    project.script("tools", json!(tools(LONG, &[]))).served("lock old.lock --allow-all").exits(0);
    let mut later = tools(&LONG.replace("file", "folder"), &["id"]);
    later.push(tool("m_new"));
    project.script("tools", json!(later)).served("lock new.lock --allow-all").exits(0);
    project
}

fn the_counts_come_first_and_then_the_worst() {
    let project = upgraded();
    for run in [project.run("diff old.lock new.lock").exits(0), project.served("check old.lock").exits(1)] {
        assert!(run.stdout.starts_with("1 breaking, 1 new, 1 wording\n"), "{run:#?}");
        let places = ["`z_close`", "`m_new`", "`a_read`"].map(|name| run.stdout.find(name).unwrap());
        assert!(places.is_sorted(), "{run:#?}");
        run.prints("the given [-file-] {+folder+} as text")
            .prints("no longer valid: {}")
            .prints("Does m_new.");
    }
    project.run("diff old.lock old.lock --fail-on wording").exits(0).prints("no change");
}

fn both_commands_give_the_same_json() {
    let project = upgraded();
    let report = project.run("diff --json old.lock new.lock").exits(0).json();
    assert_eq!(project.served("check --json old.lock").exits(1).json(), report);
    let changes = report["changes"].as_array().unwrap();
    let found: Value =
        changes.iter().map(|change| json!([change["kind"], change["name"], change["verdict"]])).collect();
    assert_eq!(
        found,
        json!([["tool", "z_close", "breaking"], ["tool", "m_new", "new"], ["tool", "a_read", "wording"]])
    );
    assert_eq!(changes[0]["details"][0]["example"], json!({}));
    assert_eq!(changes[2]["details"][0]["before"], LONG);
    assert_eq!(project.served("check --json new.lock").exits(0).json(), json!({"changes": []}));
}

fn fail_on_sets_the_mildest_verdict_that_fails() {
    let project = upgraded();
    project.run("diff --fail-on breaking old.lock new.lock").exits(1).complains("1 changed tool");
    project.served("lock old.lock --allow z_close").exits(0);
    // The lock now declines the new tool, which only `diff` counts.
    for (verdict, of_diff, of_check) in
        [("wording", 1, 1), ("new", 1, 0), ("sensitive", 0, 0), ("breaking", 0, 0)]
    {
        project.run(&format!("diff --fail-on {verdict} old.lock new.lock")).exits(of_diff);
        project.served(&format!("check --fail-on {verdict} old.lock")).exits(of_check);
    }
    project.run("diff --fail-on bad old.lock new.lock").exits(2).complains("breaking");
    project.run("diff old.lock absent.lock").exits(2).complains("absent.lock");
}

fn diff_shows_a_setting_that_loosens_the_lock() {
    let project = upgraded();
    project
        .served("lock loose.lock --allow-all --accept compatible --exempt tools.a_read.description")
        .exits(0);
    let run = project.run("diff new.lock loose.lock").exits(0);
    run.prints("now accepts `compatible`").prints("now exempt: `tools.a_read.description`");
}

fn github_gets_one_annotation_for_each_change_and_no_command_of_the_servers() {
    let project = upgraded();
    let mut hostile = tool("x,\n::warning::y");
    hostile["description"] = json!("::stop-commands::a\n  ::error::b ##[error]c");
    let mut later = tools(LONG, &["id"]);
    later.push(hostile);
    project.script("tools", json!(later));
    for options in [&[][..], &["--json"]] {
        let mut command =
            project.served_command([&["check", "old.lock", "--fail-on", "breaking"], options].concat());
        let run =
            Run::from(command.env("GITHUB_ACTIONS", "true").output().unwrap()).exits(1).never_says("##[");
        let lines = run.stdout.lines().chain(run.stderr.lines());
        let commands: Vec<_> = lines.filter(|line| line.trim_start().starts_with("::")).collect();
        assert_eq!(commands.len(), 2, "{run:#?}");
        assert!(commands[0].starts_with("::error file=old.lock,title=breaking%3A changed tool `z_close`::"));
        assert!(
            commands[1].starts_with(r"::warning file=old.lock,title=new%3A new tool `x%2C\n%3A%3Awarning")
        );
        assert!(options.is_empty() || run.json()["changes"].is_array());
    }
}

fn a_folder_of_consumers_says_whether_the_server_can_be_deployed() {
    let project = Project::new();
    project.write("consumers/README.md", "");
    project.served("check consumers").exits(2).complains("it has no lock file");
    project.script("tools", json!(tools(LONG, &[])));
    project.served("lock consumers/billing.mcp.lock --allow z_close").exits(0);
    project.served("lock consumers/search.mcp.lock --allow a_read --accept wording").exits(0);

    let mut later = tools("Reads.", &[]);
    later.push(tool("m_new"));
    project.script("tools", json!(later)).served("check consumers").exits(0).never_says("m_new");
    project.script("tools", json!(tools("Reads.", &["id"])));
    let run = project.served("check consumers --json").exits(1).complains("would break 1 of 2 consumers");
    assert_eq!(run.json()["changes"][0]["consumer"], "billing");
    run.complains(
        "consumer `billing`: changed tool `z_close`; example of arguments that are no longer valid: {}",
    );
}

trials! {
    the_counts_come_first_and_then_the_worst,
    both_commands_give_the_same_json,
    fail_on_sets_the_mildest_verdict_that_fails,
    diff_shows_a_setting_that_loosens_the_lock,
    github_gets_one_annotation_for_each_change_and_no_command_of_the_servers,
    a_folder_of_consumers_says_whether_the_server_can_be_deployed,
}
