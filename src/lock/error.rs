//! Why a lock cannot be read, written or changed.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use mcp_typestate_common::lock::Error;

use crate::text::debug_as_display;

/// A lock that cannot be read, written or changed as asked. It is never taken to allow anything.
pub struct LockError(Cause);

enum Cause {
    File(PathBuf, Error),
    Text(Error),
    Folder(PathBuf, io::Error),
    Change(String),
}

impl LockError {
    pub(super) fn of_file(path: &Path, cause: Error) -> Self {
        LockError(Cause::File(path.to_owned(), cause))
    }

    pub(super) fn of_text(cause: Error) -> Self {
        LockError(Cause::Text(cause))
    }

    pub(super) fn of_folder(path: &Path, cause: io::Error) -> Self {
        LockError(Cause::Folder(path.to_owned(), cause))
    }

    pub(super) fn of_change(cause: impl fmt::Display) -> Self {
        LockError(Cause::Change(cause.to_string()))
    }
}

impl fmt::Display for LockError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::File(path, cause) => write!(f, "the lock file {} cannot be used: {cause}", path.display()),
            Cause::Text(cause) => write!(f, "the lock file cannot be used: {cause}"),
            Cause::Folder(path, cause) => write!(f, "the folder {} cannot be used: {cause}", path.display()),
            Cause::Change(cause) => write!(f, "the lock cannot be changed: {cause}"),
        }
    }
}

impl std::error::Error for LockError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.0 {
            Cause::File(_, cause) | Cause::Text(cause) => cause.source(),
            Cause::Folder(_, cause) => Some(cause),
            Cause::Change(_) => None,
        }
    }
}

debug_as_display!(LockError);
