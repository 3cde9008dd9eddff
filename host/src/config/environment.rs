//! What an entry can take from the process that reads it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::{env, io};

/// A snapshot of the environment variables, the current folder and the home folder.
#[derive(Clone)]
pub struct Environment {
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) current_folder: PathBuf,
    pub(super) home: Option<PathBuf>,
}

impl Environment {
    /// One that is made up, as for a test.
    pub fn new(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        current_folder: impl Into<PathBuf>,
        home: Option<PathBuf>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Environment { variables, current_folder: current_folder.into(), home }
    }

    /// This process's, as it is now.
    ///
    /// # Errors
    ///
    /// If the current folder is gone or is not accessible.
    pub fn of_this_process() -> io::Result<Self> {
        Ok(Environment::new(env::vars_os(), env::current_dir()?, env::home_dir()))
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
