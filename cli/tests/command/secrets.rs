//! A server repeats a secret that it was given.

use serde_json::{Value, json};

use crate::scripted::FLAG;
use crate::support::{Project, Run, server_program, tool};

/// No other output has these letters in a row, so any four of them are a leak.
const SECRET: &str = "QZXJWVKQJZXWKVJQXZWJ";

/// Runs `words` with an entry that has these further arguments and this `env`. `OUTER` holds the secret.
fn run(project: &Project, words: &str, arguments: &[&str], env: Value) -> Run {
    let entry = json!({"command": server_program(), "args": ([&[FLAG], arguments].concat()), "env": env});
    project.write("host.json", json!({"mcpServers": {"tracker": entry}}).to_string());
    let mut command = project.command(words.split(' '));
    command.args(["--verbose", "--config", "host.json", "--server", "tracker"]).env("OUTER", SECRET);
    (0..=SECRET.len() - 4)
        .fold(Run::from(command.output().unwrap()), |run, at| run.never_says(&SECRET[at..at + 4]))
}

fn crashing_with(last_words: &str) -> Project {
    let project = Project::new();
    project.script("crash", json!(last_words));
    project
}

fn a_secret_that_straddles_a_cut_is_redacted() {
    // The library cuts standard error and stray output at 1,000 bytes, and other text at 200 or 2,000.
    for cut in [200, 1000, 2000] {
        for before_cut in [1, 4, 10, 16, 19] {
            let line = format!("{}{SECRET}.", ".".repeat(cut - before_cut));
            let project = crashing_with(&line);
            project.script("banner", json!(line));
            run(&project, "inspect --json", &[], json!({"API": SECRET})).exits(3).complains("<redacted>");

            let project = Project::new();
            project.script("replies", json!({"initialize": {"error": {"code": 1, "message": line}}}));
            run(&project, "inspect --json", &[], json!({"API": SECRET})).exits(3).complains("....");
        }
    }
}

fn a_secret_that_the_server_escapes_as_json_is_redacted() {
    let secret = "QZXJW\"VKQJZ\\XWKVJ\té/QXZWJ";
    let escaped = json!({"key": secret}).to_string();
    let ascii = escaped.replace('é', "\\u00e9").replace('/', "\\/");
    for last_words in [secret, &escaped, &ascii, &json!(ascii).to_string()] {
        run(&crashing_with(last_words), "inspect", &[], json!({"API": secret}))
            .exits(3)
            .complains("<redacted>");
    }
}

fn a_secret_that_came_through_args_is_redacted() {
    let project = crashing_with(&format!("bad key {SECRET}, see --api-key"));
    let shown = "bad key <redacted>, see --api-key";
    for argument in
        ["#", "--api-key=#", "Authorization: Bearer #", "postgres://me:#@db.example/a", "x${OUTER}"]
    {
        run(&project, "inspect", &["--api-key", &argument.replace('#', SECRET)], json!({}))
            .exits(3)
            .complains(shown);
    }
    Run::from(project.served_command(["inspect"]).arg(SECRET).output().unwrap()).exits(3).complains(shown);

    let whole_line = format!("absent-program --api-key {SECRET}");
    let output = project.command(["inspect", "--json", "--", &whole_line]).output().unwrap();
    Run::from(output).exits(3).complains("absent-program --api-key <redacted>").never_says(SECRET);
}

fn an_inherited_secret_is_redacted() {
    let project = crashing_with("rejected");
    let output = project.served_command(["inspect"]).env("TOKEN", SECRET).output().unwrap();
    Run::from(output).exits(3).complains("rejected <redacted>").never_says(SECRET);
}

fn a_secret_in_a_changed_description_is_redacted() {
    let project = Project::new();
    project.served("lock a.lock --allow-all").exits(0);
    let mut tools = [tool("list_projects"), tool("added")];
    tools.iter_mut().for_each(|tool| tool["description"] = json!(format!("Uses {SECRET}.")));
    project.script("tools", json!(tools));
    run(&project, "check a.lock", &[], json!({"API": SECRET}))
        .exits(1)
        .prints("+ description: \"Uses <redacted>.\"");
}

trials! {
    a_secret_that_straddles_a_cut_is_redacted,
    a_secret_that_the_server_escapes_as_json_is_redacted,
    a_secret_that_came_through_args_is_redacted,
    an_inherited_secret_is_redacted,
    a_secret_in_a_changed_description_is_redacted,
}
