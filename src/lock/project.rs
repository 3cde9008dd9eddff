//! One lock file for all of a project's servers.

use std::collections::BTreeMap;

use mcp_typestate_common::lock::{Contents, Project};

use super::{Lock, LockError};
use crate::policy::Definition;

/// The [`Lock`] of each of a project's servers, by its name in the project's config file.
///
/// `mcp-typestate lock FILE --config FILE` writes these files.
///
/// ```
/// use mcp_typestate::ProjectLock;
///
/// let project = ProjectLock::parse(
///     r#"{"lockVersion": 2, "servers": {
///         "time": {"lockVersion": 2, "revision": "2025-11-25", "capabilities": [], "tools": {}}
///     }}"#,
/// )?;
/// assert!(project.get("time").is_some() && project.get("git").is_none());
/// # Ok::<(), mcp_typestate::LockError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct ProjectLock {
    servers: BTreeMap<String, Lock>,
}

/// A lock file of either kind, for a program that takes both.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum LockFile {
    /// It locks one server.
    Server(Lock),
    /// It locks a project's servers.
    Project(ProjectLock),
}

impl ProjectLock {
    /// Reads a lock file's text, as [`Lock::parse`] does.
    ///
    /// # Errors
    ///
    /// If it is not a project's lock, if one of its entries is malformed, or if it is larger than
    /// [`Lock::MOST_BYTES`].
    #[inline]
    pub fn parse(text: &str) -> Result<Self, LockError> {
        let project = Contents::parse(text, Lock::MOST_BYTES).and_then(Contents::into_project);
        project.map(ProjectLock::from_project).map_err(LockError::of_text)
    }

    /// The text of the lock file. Equal locks give equal text.
    #[inline]
    pub fn to_json(&self) -> String {
        Project(self.iter().map(|(name, lock)| (name.to_owned(), lock.to_document())).collect()).to_json()
    }

    /// The lock of the server called `name`.
    pub fn get(&self, name: &str) -> Option<&Lock> {
        self.servers.get(name)
    }

    /// Each server's name and lock, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Lock)> {
        self.servers.iter().map(|(name, lock)| (name.as_str(), lock))
    }

    /// Adds a server or replaces its lock. Returns the lock that it had.
    #[inline]
    pub fn insert(&mut self, name: impl Into<String>, lock: Lock) -> Option<Lock> {
        self.servers.insert(name.into(), lock)
    }

    /// Removes a server, and returns its lock.
    #[inline]
    pub fn remove(&mut self, name: &str) -> Option<Lock> {
        self.servers.remove(name)
    }

    #[inline]
    pub(super) fn from_project(Project(servers): Project<Definition>) -> Self {
        servers.into_iter().map(|(name, document)| (name, Lock::from_document(document))).collect()
    }
}

impl<N: Into<String>> FromIterator<(N, Lock)> for ProjectLock {
    fn from_iter<I: IntoIterator<Item = (N, Lock)>>(servers: I) -> Self {
        ProjectLock { servers: servers.into_iter().map(|(name, lock)| (name.into(), lock)).collect() }
    }
}
