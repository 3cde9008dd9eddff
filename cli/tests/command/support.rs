//! A folder with a scripted server, and what a run of the command gave.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::scripted;

pub struct Project {
    folder: TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": format!("Does {name}."), "inputSchema": {"type": "object"}})
}

pub fn server_program() -> String {
    std::env::current_exe().unwrap().to_str().unwrap().to_owned()
}

/// Polls `condition`. The deadline only keeps a failing test from hanging.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(50), "the condition never became true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Project {
    /// Its server speaks 2025-06-18 and has two tools.
    pub fn new() -> Self {
        let project = Project { folder: TempDir::new().unwrap() };
        let script = json!({
            "name": "tracker",
            "revisions": ["2025-06-18"],
            "capabilities": {"tools": {}, "resources": {}},
            "tools": [tool("list_projects"), tool("rename_project")],
        });
        project.write("script.json", script.to_string());
        project
    }

    /// Changes one entry of the server's script.
    pub fn script(&self, key: &str, value: Value) -> &Self {
        let mut script = self.json("script.json");
        script[key] = value;
        self.write("script.json", script.to_string());
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-typestate"));
        command.args(arguments).current_dir(self.folder.path()).env_remove("CLICOLOR_FORCE");
        command.env("NO_PROXY", "127.0.0.1").env_remove("GITHUB_ACTIONS");
        command
    }

    /// Runs the command with these words, and no target but what they name.
    pub fn run(&self, words: &str) -> Run {
        self.command(words.split(' ')).output().unwrap().into()
    }

    /// Runs the command with these words, against the scripted server.
    pub fn served(&self, words: &str) -> Run {
        self.served_command(words.split(' ')).output().unwrap().into()
    }

    /// Starts `command`, and returns once its server is waiting for [`open_gate`](Self::open_gate).
    pub fn start_at_gate(&self, gate: &str, mut command: Command) -> Child {
        let child = command.env("GATE", gate).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| self.path(&format!("{gate}.reached")).exists());
        child
    }

    pub fn open_gate(&self, gate: &str) {
        self.write(&format!("{gate}.open"), "");
    }

    pub fn served_command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.command(arguments);
        command.args(["--", &server_program(), scripted::FLAG]);
        command
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// A run of spaces counts as one, so that a test need not know the widths of a table.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let squeezed = self.stdout.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        assert!(squeezed.contains(text), "no {text:?} in\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in {self:#?}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl From<Child> for Run {
    fn from(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}
