//! A folder with a config of real servers, and their lock.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::LazyLock;

use peers::{cli, git_server, npm_server, python_server};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::repository;

/// `old` speaks 2024-11-05, `git` and `travel` speak 2026-07-28, and the others 2025-11-25.
pub const SERVERS: [&str; 6] = ["everything", "files", "git", "memory", "old", "travel"];

/// Has `servers.json` and `mcp.lock`, and is a repository with `hello.txt`.
pub struct Project {
    _folder: TempDir,
    pub path: String,
}

impl Project {
    pub fn empty() -> Self {
        let (_folder, path) = repository();
        Project { _folder, path }
    }

    /// All of [`SERVERS`], under a lock that approves everything but `files__write_file`.
    pub fn locked() -> Self {
        static LOCK: LazyLock<String> = LazyLock::new(|| {
            let project = Project::configured();
            project.lock(&["--client", "elicitation", "--decline", "files__write_file"]);
            project.read("mcp.lock")
        });
        let project = Project::configured();
        fs::write(project.file("mcp.lock"), &*LOCK).unwrap();
        project
    }

    fn configured() -> Self {
        let project = Project::empty();
        let files = project.filesystem("filesystem");
        let [everything, memory, old] = ["everything", "memory", "everything-2025"].map(npm_server);
        project.configure(SERVERS.into_iter().zip([
            everything,
            files,
            git_server(),
            memory,
            old,
            python_server(),
        ]));
        project
    }

    /// One version of the filesystem server, for this folder.
    pub fn filesystem(&self, package: &str) -> Command {
        let mut command = npm_server(package);
        command.arg(&self.path);
        command
    }

    /// Each process of a server adds its id to `NAME.pids`.
    pub fn configure(&self, servers: impl IntoIterator<Item = (&'static str, Command)>) {
        let entries = servers.into_iter().map(|(name, command)| {
            let words = [command.get_program()].into_iter().chain(command.get_args());
            let launcher = ["-c", r#"echo $$ >> "$0.pids"; exec "$@""#, name];
            let arguments =
                Vec::from_iter(launcher.into_iter().chain(words.map(|word| word.to_str().unwrap())));
            let env = json!({"MEMORY_FILE_PATH": self.file("memory.jsonl")});
            (name, json!({"command": "sh", "args": arguments, "cwd": self.path, "env": env}))
        });
        fs::write(self.file("servers.json"), json!({"mcpServers": entries.collect::<Value>()}).to_string())
            .unwrap();
    }

    pub fn lock(&self, options: &[&str]) {
        let words = ["lock", "mcp.lock", "--config", "servers.json", "--allow-all"];
        let output = cli().current_dir(&self.path).args(words).args(options).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// The path of a script that runs the proxy, with its log in `log.jsonl`. It serves at once, since a
    /// client gives up on discovery if starting takes long.
    pub fn proxy(&self) -> String {
        self.proxy_that_waits(0)
    }

    /// As [`proxy`](Self::proxy), with this `--startup-timeout`.
    pub fn proxy_that_waits(&self, seconds: u32) -> String {
        let (script, command) = (self.file("proxy"), cli());
        let options = format!(
            "--lock mcp.lock --log log.jsonl --startup-timeout {seconds} --config servers.json 2> stderr"
        );
        let program = command.get_program().display();
        fs::write(&script, format!("#!/bin/sh\ncd \"${{0%/*}}\" && exec '{program}' proxy {options}\n"))
            .unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        script
    }

    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.path)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap()
    }

    /// For each of [`SERVERS`]: a tool, its arguments, and a part of its result.
    pub fn calls(&self) -> [(&'static str, Value, &'static str); 6] {
        [
            ("everything__echo", json!({"message": "é"}), "Echo: é"),
            ("files__read_text_file", json!({"path": self.file("hello.txt")}), "Grüß dich"),
            ("git__git_status", json!({"repo_path": self.path}), "On branch trunk"),
            ("memory__read_graph", json!({}), "entities"),
            ("old__add", json!({"a": 2, "b": 3}), "is 5"),
            ("travel__fare", json!({"city": "Oslo"}), "99.5"),
        ]
    }

    /// The names of the tools that the lock approves, as the host gives them, sorted.
    pub fn approved(&self) -> Vec<String> {
        let lock = mcp_typestate::ProjectLock::parse(&self.read("mcp.lock")).unwrap();
        let of_servers =
            lock.iter().flat_map(|(server, lock)| lock.tools().map(move |tool| (server, &tool.name)));
        sorted(of_servers.map(|(server, tool)| format!("{server}__{tool}")))
    }
}

pub fn sorted(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().map(Into::into).collect();
    names.sort();
    names
}
