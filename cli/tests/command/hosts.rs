//! `--config` starts what each host would start: its arguments, its folder and its environment.

use std::path::MAIN_SEPARATOR_STR;

use serde_json::{Value, json};

use crate::scripted::FLAG;
use crate::support::{Project, Run, server_program};

/// A host's file, and the key of its servers.
pub type File = (&'static str, &'static str);

pub const CLAUDE_CODE: File = (".mcp.json", "mcpServers");
pub const CLAUDE_DESKTOP: File = ("claude_desktop_config.json", "mcpServers");
pub const CODEX: File = (".codex/config.toml", "mcp_servers");
pub const CURSOR: File = (".cursor/mcp.json", "mcpServers");
pub const GEMINI: File = (".gemini/settings.json", "mcpServers");
pub const UNKNOWN: File = ("host.json", "mcpServers");
pub const VS_CODE: File = (".vscode/mcp.json", "servers");
pub const ZED: File = (".zed/settings.json", "context_servers");
pub const ALL: [File; 8] = [CLAUDE_CODE, CLAUDE_DESKTOP, CODEX, CURSOR, GEMINI, UNKNOWN, VS_CODE, ZED];

/// An entry for the scripted server, with `keys` added. Their `args` come after the server's own flag.
pub fn entry(mut keys: Value) -> Value {
    let arguments = keys["args"].as_array().cloned().unwrap_or_default();
    keys["args"] = [json!(FLAG)].into_iter().chain(arguments).collect();
    keys["command"] = server_program().into();
    keys
}

/// Writes a file whose server `tracker` is `entry(keys)`, beside other `settings`.
pub fn write(project: &Project, (path, table): File, keys: Value, mut settings: Value) {
    if path.ends_with(".toml") {
        let pairs =
            entry(keys).as_object().unwrap().iter().map(|pair| toml_pair(pair) + "\n").collect::<String>();
        return project.write(path, format!("model = 'o3'\n\n[{table}.tracker]\n{pairs}"));
    }
    settings[table]["tracker"] = entry(keys);
    project.write(path, settings.to_string());
}

fn toml_pair((key, value): (&String, &Value)) -> String {
    match value.as_object() {
        Some(table) => {
            format!("{key} = {{ {} }}", table.iter().map(toml_pair).collect::<Vec<_>>().join(", "))
        }
        None => format!("{key} = {value}"),
    }
}

/// Runs `words` on the server `tracker` of the file at `path`, with these further variables.
pub fn run(project: &Project, words: &str, path: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = project.command(words.split(' ').chain(["--config", path, "--server", "tracker"]));
    command.env_remove("GITHUB_SHA").env_remove("AUTH").envs(variables.iter().copied());
    command.output().unwrap().into()
}

pub fn inspect(project: &Project, file: File, keys: Value, variables: &[(&str, &str)]) -> Run {
    write(project, file, keys, json!({}));
    run(project, "inspect", file.0, variables)
}

fn arguments(project: &Project) -> Value {
    project.json("started.json")["args"].take()
}

/// The project's folder, as a process that runs in it sees it.
fn folder(project: &Project) -> String {
    let folder = if cfg!(unix) { project.path("").canonicalize().unwrap() } else { project.path("") };
    folder.to_str().unwrap().trim_end_matches(std::path::is_separator).to_owned()
}

fn a_name_that_the_entry_defines_never_comes_from_the_shell() {
    let keys = json!({"args": ["Authorization:${AUTH}"], "env": {"AUTH": "Bearer own", "TOKEN": "${AUTH}"}});
    for file in ALL {
        for shell in [&[][..], &[("AUTH", "from-the-shell")]] {
            let project = Project::new();
            let run = inspect(&project, file, keys.clone(), shell).exits(0);
            assert_eq!(
                project.json("started.json"),
                json!({"args": ["Authorization:${AUTH}"], "token": "${AUTH}"})
            );
            let host_would_differ = !shell.is_empty() && [CLAUDE_CODE, GEMINI].contains(&file);
            assert_eq!(run.stderr.contains("unset it there"), host_would_differ, "{file:?}: {run:?}");
        }
    }
    let project = Project::new();
    let keys = json!({"cwd": "${AUTH}", "env": {"AUTH": "own"}});
    inspect(&project, UNKNOWN, keys, &[("AUTH", ".")]).exits(2).complains("`AUTH` is defined under `env`");
}

fn an_entry_can_pass_on_or_extend_a_variable_of_the_shell() {
    for file in [CLAUDE_CODE, GEMINI, UNKNOWN] {
        let project = Project::new();
        let keys = json!({"args": ["${AUTH}"], "env": {"AUTH": "${AUTH}", "TOKEN": "new:${TOKEN}"}});
        assert_eq!(inspect(&project, file, keys, &[("AUTH", "a"), ("TOKEN", "t")]).exits(0).stderr, "");
        assert_eq!(project.json("started.json"), json!({"args": ["a"], "token": "new:t"}));
    }
}

fn an_editors_variables_are_filled_in() {
    let keys = json!({"args": ["${workspaceFolder}${/}a", "${workspaceFolderBasename}", "${pathSeparator}", "$OUTER"]});
    for file in [VS_CODE, CURSOR] {
        let project = Project::new();
        assert_eq!(inspect(&project, file, keys.clone(), &[("OUTER", "x")]).exits(0).stderr, "");
        let (folder, separator) = (folder(&project), MAIN_SEPARATOR_STR);
        let name = folder.rsplit(separator).next().unwrap();
        assert_eq!(arguments(&project), json!([format!("{folder}{separator}a"), name, separator, "$OUTER"]));
    }
    for placeholder in ["${file}", "${workspaceFolder:api}", "${extensionInstallFolder:a.b}"] {
        let keys = json!({"args": [placeholder]});
        inspect(&Project::new(), VS_CODE, keys, &[("file", "x")]).exits(2).complains("only the editor can");
    }
}

#[cfg(unix)]
fn vs_code_expands_a_tilde_and_appends_to_the_path() {
    let project = Project::new();
    project.script("report", json!(["PATH"]));
    let keys = json!({"args": ["~/notes", "~other", "a/~"], "env": {"PATH": "/added"}});
    inspect(&project, VS_CODE, keys, &[("HOME", "/home/me"), ("PATH", "/bin")]).exits(0);
    assert_eq!(arguments(&project), json!(["/home/me/notes", "~other", "a/~"]));
    assert_eq!(project.json("variables.json"), json!({"PATH": "/bin:/added"}));
}

fn gemini_fills_in_a_variable_without_braces() {
    let (project, shell) = (Project::new(), [("OUTER", "x"), ("EMPTY", "")]);
    let keys =
        json!({"args": ["$OUTER/a", "$UNSET_IN_TESTS $1 $", "<${EMPTY:-d}>"], "env": {"TOKEN": "$OUTER"}});
    inspect(&project, GEMINI, keys, &shell).exits(0);
    assert_eq!(
        project.json("started.json"),
        json!({"args": ["x/a", "$UNSET_IN_TESTS $1 $", "<>"], "token": "x"})
    );

    let with_token = |file, token: &str| inspect(&project, file, json!({"env": {"TOKEN": token}}), &shell);
    with_token(GEMINI, "$UNSET_IN_TESTS").exits(2).complains("`UNSET_IN_TESTS` is used but not set");
    with_token(GEMINI, "pa$sw0rd").exits(2).complains("is not set").never_says("sw0rd");
    with_token(UNKNOWN, "$OUTER").exits(2).complains("only Gemini CLI fills in `$NAME`");
    with_token(UNKNOWN, "pa$SW0RD").exits(0);
    inspect(&project, UNKNOWN, json!({"args": ["$OUTER"]}), &shell)
        .exits(0)
        .complains("passed as it is written");
}

fn a_host_without_placeholders_passes_them_as_written() {
    for file in [CLAUDE_DESKTOP, CODEX, ZED] {
        let project = Project::new();
        let keys = json!({"args": ["${OUTER}", "$OUTER", "~"], "env": {"TOKEN": "${env:OUTER}"}});
        inspect(&project, file, keys, &[("OUTER", "x")]).exits(0).complains("fills in no `${...}`");
        assert_eq!(
            project.json("started.json"),
            json!({"args": ["${OUTER}", "$OUTER", "~"], "token": "${env:OUTER}"})
        );
    }
}

fn another_hosts_placeholder_is_filled_in_with_a_warning() {
    for (file, placeholder) in [(VS_CODE, "${OUTER}"), (CURSOR, "${OUTER}"), (CLAUDE_CODE, "${env:OUTER}")] {
        let project = Project::new();
        inspect(&project, file, json!({"args": [placeholder]}), &[("OUTER", "x")])
            .exits(0)
            .complains("may leave it");
        assert_eq!(arguments(&project), json!(["x"]));
    }
}

fn a_projects_server_starts_in_that_project() {
    // The server finds its script, and writes `started.json`, in its working folder.
    let started_in = |file: File, keys: Value, home: &str| {
        let project = Project::new();
        for folder in ["app", "app/data", "home"] {
            project.write(&format!("{folder}/script.json"), project.read("script.json"));
        }
        write(&project, file, keys, json!({}));
        let path = format!("app/{}", file.0);
        project.write(&path, project.read(file.0));
        let home = project.path(home);
        let home = home.to_str().unwrap();
        run(&project, "inspect", &path, &[("HOME", home), ("USERPROFILE", home)]).exits(0);
        [".", "app", "app/data", "home"]
            .into_iter()
            .find(|f| project.path(f).join("started.json").exists())
            .unwrap()
    };
    for file in [CLAUDE_CODE, CODEX, CURSOR, GEMINI, VS_CODE, ZED] {
        assert_eq!(started_in(file, json!({}), "home"), "app", "{file:?}");
    }
    for file in [CODEX, GEMINI, VS_CODE] {
        assert_eq!(started_in(file, json!({"cwd": "data"}), "home"), "app/data", "{file:?}");
    }
    // A file in the home folder applies to every project.
    for file in [CODEX, CURSOR, GEMINI] {
        assert_eq!(started_in(file, json!({}), "app"), ".", "{file:?}");
    }
    assert_eq!(started_in(("Code/User/mcp.json", "servers"), json!({}), "home"), "home");
    assert_eq!(started_in(UNKNOWN, json!({}), "home"), ".");
    assert_eq!(started_in(UNKNOWN, json!({"cwd": "app"}), "home"), "app");
    inspect(&Project::new(), ZED, json!({"cwd": "."}), &[]).exits(2).complains("Zed has no `cwd`");
    inspect(&Project::new(), CLAUDE_CODE, json!({"cwd": "."}), &[]).exits(0).complains("may ignore it");
}

fn a_server_inherits_only_what_its_host_would_pass_on() {
    let shell = [("PATH", "/bin"), ("PLAIN", "1"), ("MY_TOKEN", "2"), ("DB", "https://me:pw@db.example")];
    let inherited = |file: File, keys: Value, settings: Value, more: &[(&str, &str)]| {
        let project = Project::new();
        project.script("report", json!(["PATH", "PLAIN", "MY_TOKEN", "DB"]));
        write(&project, file, keys, settings);
        run(&project, "inspect", file.0, &[&shell, more].concat()).exits(0);
        project
            .json("variables.json")
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<std::collections::BTreeSet<_>>()
    };
    let names = |names: &str| names.split(' ').map(str::to_owned).collect();
    for file in [CLAUDE_CODE, CURSOR, UNKNOWN, VS_CODE, ZED] {
        assert_eq!(inherited(file, json!({}), json!({}), &[]), names("DB MY_TOKEN PATH PLAIN"));
    }
    assert_eq!(inherited(CLAUDE_DESKTOP, json!({}), json!({}), &[]), names("PATH"));
    assert_eq!(inherited(CODEX, json!({"env_vars": ["MY_TOKEN"]}), json!({}), &[]), names("MY_TOKEN PATH"));
    assert_eq!(inherited(GEMINI, json!({}), json!({}), &[]), names("PATH PLAIN"));
    assert_eq!(inherited(GEMINI, json!({}), json!({}), &[("GITHUB_SHA", "1")]), names("PATH"));
    let blocked = json!({"security": {"environmentVariableRedaction": {"blocked": ["plain"]}}});
    assert_eq!(
        inherited(GEMINI, json!({"env": {"MY_TOKEN": "$MY_TOKEN"}}), blocked, &[]),
        names("MY_TOKEN PATH")
    );

    let project = Project::new();
    project.script("report", json!(["CLAUDE_PROJECT_DIR"]));
    inspect(&project, CLAUDE_CODE, json!({}), &[]).exits(0);
    assert_eq!(project.json("variables.json")["CLAUDE_PROJECT_DIR"], folder(&project));
}

fn zeds_context_servers_are_read() {
    let (project, keys) = (Project::new(), json!({"args": ["a b"], "env": {"TOKEN": "t"}}));
    let legacy = json!({"command": {"path": server_program(), "args": [FLAG, "a b"], "env": {"TOKEN": "t"}}});
    for entry in [entry(keys), legacy] {
        let text = format!(
            "// Zed settings\n{{\"vim_mode\": true, \"context_servers\": {{\"tracker\": {entry},}},}}"
        );
        project.write("settings.json", text);
        assert_eq!(run(&project, "inspect", "settings.json", &[]).exits(0).stderr, "");
        assert_eq!(project.json("started.json"), json!({"args": ["a b"], "token": "t"}));
        std::fs::remove_file(project.path("started.json")).unwrap();
    }
    project.write(
        "settings.json",
        r#"{"context_servers": {"tracker": {"source": "extension", "settings": {}}}}"#,
    );
    run(&project, "inspect", "settings.json", &[]).exits(2).complains("only a Zed extension");
}

fn codexs_toml_is_read() {
    let program = server_program();
    let clean = format!(
        "# Codex\nmodel = \"o3\"\n\n[projects.\"/work\"]\ntrust_level = \"trusted\"\n\n[mcp_servers.tracker]\n\
         command = '{program}'\nargs = [\n  \"{FLAG}\", # first\n  'C:\\a b',\n]\nstartup_timeout_sec = 2.5\n\n\
         [mcp_servers.tracker.env]\nTOKEN = \"s3cret\"\n"
    );
    for (name, text) in [
        ("config.toml", clean.clone()),
        ("config.toml", format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        ("config.toml.txt", clean.clone()),
    ] {
        let project = Project::new();
        project.write(name, text);
        assert_eq!(run(&project, "inspect", name, &[]).exits(0).stderr, "");
        assert_eq!(project.json("started.json"), json!({"args": ["C:\\a b"], "token": "s3cret"}));
    }
    let project = Project::new();
    for (value, complaint) in
        [("s3cret", "line 16 column 9"), ("\"s3cret", "not valid TOML"), ("['s3cret']", "a string")]
    {
        project.write("config.toml", clean.replace("\"s3cret\"", value));
        run(&project, "inspect", "config.toml", &[]).exits(2).complains(complaint).never_says("s3cret");
    }
}

fn peer_case_server_under_projects() {
    let project = Project::new();
    let servers = |argument: &str| json!({"tracker": entry(json!({"args": [argument]}))});
    let here = folder(&project);
    let projects = json!({
        "/elsewhere": {"mcpServers": servers("other")},
        "/unused": {"mcpServers": {}},
        here.as_str(): {"allowedTools": [], "mcpServers": servers("own")},
    });
    for top_level in [json!(null), json!({}), servers("user")] {
        project.write(".claude.json", json!({"mcpServers": top_level, "projects": projects}).to_string());
        run(&project, "inspect", ".claude.json", &[]).exits(0);
        assert_eq!(arguments(&project), json!(["own"]));
    }

    project.write(".claude.json", json!({"projects": projects}).to_string());
    project.write("sub/script.json", project.read("script.json"));
    let from_subfolder = || {
        let mut command = project.command("inspect --config ../.claude.json --server tracker".split(' '));
        Run::from(command.current_dir(project.path("sub")).output().unwrap())
    };
    from_subfolder().exits(2).complains("`/elsewhere`").complains(&format!("`{here}`")).never_says("/unused");
    project.write(".git/HEAD", "");
    from_subfolder().exits(0);
    assert_eq!(project.json("sub/started.json")["args"], json!(["own"]));
}

trials! {
    a_name_that_the_entry_defines_never_comes_from_the_shell,
    an_entry_can_pass_on_or_extend_a_variable_of_the_shell,
    an_editors_variables_are_filled_in,
    #[cfg(unix)]
    vs_code_expands_a_tilde_and_appends_to_the_path,
    gemini_fills_in_a_variable_without_braces,
    a_host_without_placeholders_passes_them_as_written,
    another_hosts_placeholder_is_filled_in_with_a_warning,
    a_projects_server_starts_in_that_project,
    a_server_inherits_only_what_its_host_would_pass_on,
    zeds_context_servers_are_read,
    codexs_toml_is_read,
    peer_case_server_under_projects,
}
