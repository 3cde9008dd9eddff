//! Which host a file belongs to, and which project.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Environment;

/// The folders in which hosts keep their files, at the root of a project or in the home folder.
const SETTINGS_FOLDERS: [&str; 5] = [".codex", ".cursor", ".gemini", ".vscode", ".zed"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    VsCode,
    Zed,
    /// A file with `mcpServers`, under a name that none of these hosts uses.
    Unknown,
}

impl Host {
    /// Several hosts use the key `mcpServers`, so only the file's path can tell them apart.
    pub fn of_mcp_servers(location: &Location) -> Host {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match (name(location.folder()).as_str(), name(&location.file).as_str()) {
            (_, "claude_desktop_config.json") => Host::ClaudeDesktop,
            (_, ".mcp.json" | ".claude.json" | "managed-mcp.json") => Host::ClaudeCode,
            (".cursor", _) => Host::Cursor,
            (".claude" | ".vscode", _) => Host::Unknown,
            (".gemini", _) | (_, "settings.json") => Host::Gemini,
            _ => Host::Unknown,
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Host::ClaudeCode => "Claude Code",
            Host::ClaudeDesktop => "Claude Desktop",
            Host::Codex => "Codex",
            Host::Cursor => "Cursor",
            Host::Gemini => "Gemini CLI",
            Host::VsCode => "VS Code",
            Host::Zed => "Zed",
            Host::Unknown => "the file's host",
        })
    }
}

/// Where a config file is. Symbolic links are not followed, as a host does not follow them either.
pub struct Location<'a> {
    file: PathBuf,
    environment: &'a Environment,
}

impl<'a> Location<'a> {
    pub fn new(path: &Path, environment: &'a Environment) -> Self {
        // `..` is resolved by name, so that `../mcp.json` has a folder whose name can be read.
        let mut file = PathBuf::new();
        for component in environment.current_folder.join(path).components() {
            match component {
                std::path::Component::ParentDir if !file.is_symlink() => _ = file.pop(),
                other => file.push(other),
            }
        }
        Location { file, environment }
    }

    /// The value of `${workspaceFolder}`.
    pub fn workspace(&self) -> &Path {
        if self.is_in_vs_code_profile() {
            return &self.environment.current_folder;
        }
        self.above_settings_folder().unwrap_or(self.folder())
    }

    /// The folder in which `host` starts a server that has no `cwd`. `None` is the current folder, which
    /// stands in for the open project if the file applies to all projects.
    pub fn working_folder(&self, host: Host) -> Option<&Path> {
        let home = self.environment.home.as_deref();
        let project = match host {
            Host::ClaudeDesktop | Host::Unknown => None,
            Host::VsCode if self.is_in_vs_code_profile() => return home,
            Host::VsCode => return self.above_settings_folder(),
            Host::ClaudeCode => self.file.ends_with(".mcp.json").then(|| self.folder()),
            Host::Codex | Host::Cursor | Host::Gemini | Host::Zed => self.above_settings_folder(),
        };
        project.filter(|project| !home.is_some_and(|home| is_same_folder(project, home)))
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    fn above_settings_folder(&self) -> Option<&Path> {
        self.folder().parent().filter(|_| SETTINGS_FOLDERS.iter().any(|name| self.folder().ends_with(name)))
    }

    /// The default profile is the folder `User`, and the others are `User/profiles/ID`.
    fn is_in_vs_code_profile(&self) -> bool {
        let folder = self.folder();
        // On Windows, `User` is also a common name for the home folder.
        (folder.ends_with("User") && self.environment.home.as_deref() != Some(folder))
            || folder.parent().is_some_and(|parent| parent.ends_with("User/profiles"))
    }
}

/// Whether two paths are equal, or lead to the same folder through symbolic links.
pub fn is_same_folder(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
