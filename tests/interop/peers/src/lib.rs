//! Starts the peers that `install.sh` has installed.

pub mod fixture;
pub mod listening;
pub mod official;

use std::path::{Path, PathBuf};
use std::process::Command;

/// The pinned Node.js.
pub fn node() -> Command {
    Command::new(installed(".peers/bin/node"))
}

/// The Python that has the pinned packages.
pub fn python() -> Command {
    Command::new(installed(".peers/python/bin/python"))
}

/// A server from npm, by its name in `package.json`.
pub fn npm_server(name: &str) -> Command {
    let mut command = node();
    command.arg(installed(&format!("node_modules/{name}/dist/index.js")));
    command
}

/// `mcp-server-git`.
pub fn git_server() -> Command {
    let mut command = python();
    command.args(["-m", "mcp_server_git"]);
    command
}

/// `scripts/server.py`, on the official Python SDK.
pub fn python_server() -> Command {
    let mut command = python();
    command.arg(script("server.py"));
    command
}

/// A file of `scripts/`, on the pinned Node.js.
pub fn node_script(name: &str) -> Command {
    let mut command = node();
    command.arg(script(name));
    command
}

/// The `mcp-typestate` command that `lock.sh` used.
pub fn cli() -> Command {
    Command::new(installed(".peers/bin/mcp-typestate"))
}

/// A lock file that `lock.sh` wrote.
pub fn lock_file(name: &str) -> PathBuf {
    installed(&format!(".peers/locks/{name}.mcp.lock"))
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts").join(name)
}

fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    assert!(path.exists(), "{} is missing: see tests/interop/README.md", path.display());
    path
}
