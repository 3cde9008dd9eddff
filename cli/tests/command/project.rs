//! One lock for all of a config file's servers.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::scripted::FLAG;
use crate::support::{Project, Run, server_program, tool, wait_until};

/// Writes `host.json`. Each server has a folder of its name, with a script of its own.
pub fn configure(project: &Project, names: &[&str]) {
    let entries = names.iter().map(|name| {
        if !project.path(name).exists() {
            project.write(&format!("{name}/script.json"), project.read("script.json"));
        }
        (*name, json!({"command": server_program(), "args": [FLAG], "cwd": name}))
    });
    project.write("host.json", json!({"mcpServers": entries.collect::<Value>()}).to_string());
}

pub fn script(project: &Project, server: &str, key: &str, value: Value) {
    let path = format!("{server}/script.json");
    let mut script = project.json(&path);
    script[key] = value;
    project.write(&path, script.to_string());
}

pub fn run(project: &Project, words: &str) -> Run {
    project.run(&format!("{words} --config host.json"))
}

pub fn locked() -> Project {
    let project = Project::new();
    configure(&project, &["git", "time"]);
    run(&project, "lock mcp.lock --allow-all").exits(0).prints("wrote mcp.lock: 2 servers, 4 tools approved");
    project
}

fn an_approval_names_a_server_and_an_item() {
    let project = locked();
    run(&project, "check mcp.lock").exits(0).prints("git: server `tracker`").prints("time: server `tracker`");
    fs::copy(project.path("mcp.lock"), project.path("old.lock")).unwrap();
    for server in ["git", "time"] {
        script(
            &project,
            server,
            "tools",
            json!([tool("list_projects"), tool("rename_project"), tool("wipe")]),
        );
    }
    run(&project, "check mcp.lock").exits(1).prints("2 new\n").complains("git: 1 new tool; time: 1 new tool");
    run(&project, "lock mcp.lock --allow wipe").exits(2).complains("write `SERVER__wipe`");
    run(&project, "lock mcp.lock --allow git__wipe --allow time__wpie")
        .exits(2)
        .complains("time: the server offers no");
    assert_eq!(project.read("mcp.lock"), project.read("old.lock"));

    run(&project, "lock mcp.lock --allow git__wipe").exits(0);
    run(&project, "check mcp.lock").exits(0);
    run(&project, "call --lock mcp.lock --server git wipe {}").exits(0);
    run(&project, "call --lock mcp.lock --server time wipe {}").exits(1);
    let report = run(&project, "inspect --json --lock mcp.lock").exits(0).json();
    assert_eq!(report["servers"]["time"]["tools"]["withheld"][0]["name"], "wipe");
    let changes = &project.run("diff --json old.lock mcp.lock").exits(0).json()["changes"];
    assert_eq!(json!([changes[0]["server"], changes[0]["name"], changes[1]]), json!(["git", "wipe", null]));
}

fn a_server_that_is_not_in_the_lock_is_drift_and_is_not_started() {
    let project = locked();
    fs::copy(project.path("mcp.lock"), project.path("old.lock")).unwrap();
    configure(&project, &["git", "web"]);
    let report = run(&project, "check --json mcp.lock").exits(1).complains("`--server web`").json();
    let found = [0, 1].map(|index| ["kind", "name", "verdict"].map(|key| &report["changes"][index][key]));
    assert_eq!(json!(found), json!([["server", "time", "breaking"], ["server", "web", "new"]]));
    run(&project, "lock mcp.lock")
        .exits(0)
        .prints("kept")
        .prints("new server `web`")
        .prints("missing server `time`");
    run(&project, "inspect --lock mcp.lock").exits(0).prints("web: not in the lock");
    run(&project, "call --lock mcp.lock --server web list_projects {}")
        .exits(1)
        .complains("is not in mcp.lock");
    assert!(!project.path("web/started.json").exists());

    run(&project, "lock mcp.lock --server web --allow list_projects").exits(0);
    run(&project, "lock mcp.lock --remove-server time").exits(0).prints("dropped server `time`");
    run(&project, "check mcp.lock").exits(0);
    project
        .run("diff old.lock mcp.lock --fail-on new")
        .exits(1)
        .prints("1 breaking, 1 new")
        .prints("`list_projects`");
}

fn a_server_that_fails_hides_no_other_and_keeps_its_entry() {
    let project = locked();
    let before = project.json("mcp.lock");
    script(&project, "git", "crash", json!("no repository"));
    run(&project, "check mcp.lock").exits(3).prints("matches mcp.lock").complains("no repository");
    run(&project, "inspect").exits(3).prints("time: server `tracker`").complains("\ngit: ");

    script(&project, "time", "tools", json!([tool("list_projects")]));
    let report = run(&project, "check --json mcp.lock").exits(1).json();
    assert_eq!([&report["changes"][0]["server"], &report["failures"][0]["server"]], ["time", "git"]);
    run(&project, "lock mcp.lock --allow-all").exits(3).prints("dropped tool `rename_project`");
    assert_eq!(project.json("mcp.lock")["servers"]["git"], before["servers"]["git"]);

    let mut config = project.json("host.json");
    config["mcpServers"]["git"]["args"] = json!(5);
    project.write("host.json", config.to_string());
    run(&project, "check mcp.lock").exits(3).prints("matches mcp.lock").complains("`args` must be an array");
}

fn the_servers_run_in_parallel() {
    let project = locked();
    let mut command = project.command("check mcp.lock --config host.json".split(' '));
    let child = command.env("GATE", "gate").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| project.path("git/gate.reached").exists() && project.path("time/gate.reached").exists());
    ["git/gate", "time/gate"].into_iter().for_each(|gate| project.open_gate(gate));
    Run::from(child).exits(0);
}

fn a_lock_or_an_option_of_the_wrong_kind_is_refused() {
    let project = locked();
    run(&project, "lock git.lock --server git").exits(0);
    for words in ["lock git.lock", "check git.lock", "inspect --lock git.lock"] {
        run(&project, words).exits(2).complains("needs `--server NAME`");
    }
    for words in ["lock mcp.lock", "check mcp.lock"] {
        project.served(words).exits(2).complains("locks a whole project");
    }
    project.run("diff git.lock mcp.lock").exits(2).complains("two of a kind");
    run(&project, "check mcp.lock --header A:b").exits(2).complains("would go to every server");

    configure(&project, &["git", "git__hub"]);
    run(&project, "lock mcp.lock --allow git__hub__x").exits(2).complains("any of `git`, `git__hub`");
    configure(&project, &[]);
    run(&project, "lock mcp.lock --allow-all").exits(2).complains("no server");
}

trials! {
    an_approval_names_a_server_and_an_item,
    a_server_that_is_not_in_the_lock_is_drift_and_is_not_started,
    a_server_that_fails_hides_no_other_and_keeps_its_entry,
    the_servers_run_in_parallel,
    a_lock_or_an_option_of_the_wrong_kind_is_refused,
}
