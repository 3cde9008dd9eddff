//! Reads the files in which MCP hosts keep their servers: those of Claude Desktop, Claude Code, VS Code,
//! Cursor, Gemini CLI, Zed and Codex. `docs/config-files.md` has the rules.
//!
//! ```
//! use mcp_typestate_host::config::{Address, Config, Environment};
//!
//! let text = r#"{"mcpServers": {"notes": {"command": "notes_server", "args": ["${FOLDER}"]}}}"#;
//! let environment = Environment::new([("FOLDER", "work")], "/project", None);
//! let config = Config::parse(".mcp.json", text, &environment)?;
//!
//! assert_eq!(config.servers()?, ["notes"]);
//! let Address::Program(program) = config.entry("notes")?.address else { unreachable!() };
//! assert_eq!(program.arguments, ["work"]);
//! # Ok::<(), mcp_typestate_host::config::ConfigError>(())
//! ```
//!
//! No error quotes a value, and what may hold a secret has no `Debug`.

mod document;
mod endpoint;
mod entry;
mod environment;
mod error;
mod host;
mod inheritance;
mod placeholder;
mod program;
mod restrictions;
mod servers;
mod tool_filter;

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use mcp_typestate_common::text_file;

pub use endpoint::Endpoint;
pub use entry::{Address, Entry};
pub use environment::Environment;
pub use error::ConfigError;
pub use program::Program;
pub use tool_filter::ToolFilter;

use document::Node;
use servers::Servers;

/// How many servers a file may have, if all of them are to be used.
const MAX_SERVERS: usize = 1000;

/// A parsed config file. An entry is checked only when it is asked for, so a broken one hides no other.
pub struct Config {
    path: PathBuf,
    text: String,
    environment: Environment,
    root: Node,
}

impl Config {
    /// Reads a file, for this process's environment.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is neither JSON nor TOML.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let text =
            File::open(path).and_then(text_file::read).map_err(|error| ConfigError::unusable(path, error))?;
        let environment = Environment::of_this_process().map_err(|error| {
            ConfigError::unusable(
                path,
                format_args!("the current folder is not accessible: {error}; go to another"),
            )
        })?;
        Config::parse(path, &text, &environment)
    }

    /// Reads a file's text. `path` is not opened. It tells which host the file belongs to, and where the
    /// project is.
    ///
    /// # Errors
    ///
    /// If it is neither JSON nor TOML.
    pub fn parse(path: impl AsRef<Path>, text: &str, environment: &Environment) -> Result<Self, ConfigError> {
        let (path, text) = (path.as_ref(), text.trim_start_matches('\u{feff}'));
        let root = document::parse(path, text).map_err(|problem| problem.in_file(path, text))?;
        Ok(Config { path: path.to_owned(), text: text.to_owned(), environment: environment.clone(), root })
    }

    /// The names of the servers that the file's host would start in the current folder. Those that are
    /// turned off or `disabled` are left out, and those whose [`entry`](Self::entry) is broken are not.
    ///
    /// # Errors
    ///
    /// If the file has no table of servers, or more than 1,000 servers.
    pub fn servers(&self) -> Result<Vec<&str>, ConfigError> {
        let servers = self.tables()?;
        let mut names = servers.names();
        if names.len() > MAX_SERVERS {
            let cause = format_args!("it has more than {MAX_SERVERS} servers; split it into several files");
            return Err(ConfigError::unusable(&self.path, cause));
        }
        names.retain(|name| !matches!(servers.find(name), Ok(Some(found)) if restrictions::is_off(&found)));
        Ok(names)
    }

    /// The server called `name`, as its host would start it.
    ///
    /// # Errors
    ///
    /// If there is none, if its entry is broken, or if it cannot be started as its host would start it.
    pub fn entry(&self, name: &str) -> Result<Entry, ConfigError> {
        let servers = self.tables()?;
        match servers.find(name).map_err(|problem| problem.in_file(&self.path, &self.text))? {
            Some(definition) => Entry::read(&definition, &self.path, &self.environment)
                .map_err(|problem| problem.in_file(&self.path, &self.text)),
            None => Err(ConfigError::no_such_server(&self.path, name, &servers.describe())),
        }
    }

    /// An error that points at the entry `name`, for a mistake that the caller has found in it.
    pub fn error_in(&self, name: &str, cause: impl Display) -> ConfigError {
        match self.tables().ok().and_then(|servers| servers.find(name).ok().flatten()) {
            Some(definition) => definition.entry.problem(cause).in_file(&self.path, &self.text),
            None => ConfigError::unusable(&self.path, cause),
        }
    }

    /// For an error message: the names of the file's servers, and the other folders that have some.
    ///
    /// # Errors
    ///
    /// If the file has no table of servers.
    pub fn describe_servers(&self) -> Result<String, ConfigError> {
        Ok(self.tables()?.describe())
    }

    fn tables(&self) -> Result<Servers<'_>, ConfigError> {
        Servers::of(&self.root, &self.path, &self.environment)
            .map_err(|problem| problem.in_file(&self.path, &self.text))
    }
}
