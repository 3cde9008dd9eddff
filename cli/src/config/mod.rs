//! Reads the files in which MCP hosts keep their servers. docs/config-files.md has the rules.
//!
//! This module prints nothing, and uses neither the library nor the rest of the command. It gets the file's
//! text and the process's environment from its caller.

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
use std::path::Path;

pub use endpoint::Endpoint;
pub use entry::{Address, Entry};
pub use environment::Environment;
pub use error::ConfigError;
pub use program::Program;
pub use tool_filter::ToolFilter;

use document::Node;
use servers::Servers;

/// A parsed config file. An entry is checked only when it is asked for, so a broken one hides no other.
pub struct Config<'a> {
    path: &'a Path,
    text: &'a str,
    environment: &'a Environment,
    root: Node,
}

impl<'a> Config<'a> {
    /// `path` is not opened. It tells which host the file belongs to, and where the project is.
    pub fn parse(path: &'a Path, text: &'a str, environment: &'a Environment) -> Result<Self, ConfigError> {
        let root = document::parse(path, text).map_err(|problem| problem.in_file(path, text))?;
        Ok(Config { path, text, environment, root })
    }

    /// The server called `name`, as its host would start it.
    pub fn entry(&self, name: &str) -> Result<Entry, ConfigError> {
        let servers = self.servers()?;
        match servers.find(name).map_err(|problem| problem.in_file(self.path, self.text))? {
            Some(definition) => Entry::read(&definition, self.path, self.environment)
                .map_err(|problem| problem.in_file(self.path, self.text)),
            None => Err(ConfigError::no_such_server(self.path, name, &servers.describe())),
        }
    }

    /// An error that points at the entry `name`, for a mistake that the caller has found in it.
    pub fn error_in(&self, name: &str, cause: impl Display) -> ConfigError {
        match self.servers().ok().and_then(|servers| servers.find(name).ok().flatten()) {
            Some(definition) => definition.entry.problem(cause).in_file(self.path, self.text),
            None => ConfigError::unusable(self.path, cause),
        }
    }

    /// For an error message: the names of the file's servers, and the other folders that have some.
    pub fn describe_servers(&self) -> Result<String, ConfigError> {
        Ok(self.servers()?.describe())
    }

    fn servers(&self) -> Result<Servers<'_>, ConfigError> {
        Servers::of(&self.root, self.path, self.environment)
            .map_err(|problem| problem.in_file(self.path, self.text))
    }
}
