//! Why a config file cannot be used. An error gives a position and never quotes a value, which may be secret.

use std::fmt::{self, Display};
use std::path::Path;

/// A message that names the file, the cause and the remedy.
#[derive(Clone)]
pub struct ConfigError(String);

impl ConfigError {
    /// The file at `path` cannot be used, because of `cause`.
    pub fn unusable(path: &Path, cause: impl Display) -> Self {
        ConfigError(format!("the config file {} cannot be used: {cause}", path.display()))
    }

    pub(super) fn no_such_server(path: &Path, name: &str, servers: &str) -> Self {
        ConfigError(format!("the config file {} has no server {}; {servers}", path.display(), quoted(name)))
    }
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, since an error that `main` returns is printed with `Debug`.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for ConfigError {}

/// An error whose byte offset has not yet been turned into a line and a column.
pub(super) struct Problem {
    pub offset: Option<usize>,
    pub cause: String,
}

impl Problem {
    pub fn at(offset: usize, cause: impl Display) -> Self {
        Problem { offset: Some(offset), cause: cause.to_string() }
    }

    pub fn in_file(self, path: &Path, text: &str) -> ConfigError {
        let Some(before) = self.offset.and_then(|offset| text.get(..offset)) else {
            return ConfigError::unusable(path, self.cause);
        };
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        ConfigError::unusable(path, format_args!("at line {line} column {column}, {}", self.cause))
    }
}

/// A name from the file in backticks, with its control characters escaped.
pub(super) fn quoted(name: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
    format!("`{}`", name.chars().map(escape).collect::<String>())
}
