//! What an entry can take from the process that reads it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::{env, io};

/// A snapshot of the environment variables, the current folder and the home folder.
pub struct Environment {
    pub variables: Vec<(OsString, OsString)>,
    pub current_folder: PathBuf,
    pub home: Option<PathBuf>,
}

impl Environment {
    pub fn of_this_process() -> io::Result<Self> {
        let current_folder = env::current_dir()?;
        Ok(Environment { variables: env::vars_os().collect(), current_folder, home: env::home_dir() })
    }

    /// `None` if the variable is unset or is not Unicode.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(other, _)| is_same_name(other, name))?.1.to_str()
    }
}

/// Windows ignores case in the names of variables.
pub(super) fn is_same_name(name: &OsStr, other: &str) -> bool {
    if cfg!(windows) { name.eq_ignore_ascii_case(other) } else { name == other }
}
