//! Why a lock cannot be read, written or changed.

use std::fmt;
use std::path::{Path, PathBuf};

use mcp_typestate_common::lock::Error;

use crate::text::debug_as_display;

/// A lock file that cannot be read or written. It is never taken to allow anything.
pub struct LockError(Cause);

enum Cause {
    File(PathBuf, Error),
    Text(Error),
}

impl LockError {
    pub(super) fn of_file(path: &Path, cause: Error) -> Self {
        LockError(Cause::File(path.to_owned(), cause))
    }

    pub(super) fn of_text(cause: Error) -> Self {
        LockError(Cause::Text(cause))
    }
}

impl fmt::Display for LockError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::File(path, cause) => write!(f, "the lock file {} cannot be used: {cause}", path.display()),
            Cause::Text(cause) => write!(f, "the lock file cannot be used: {cause}"),
        }
    }
}

impl std::error::Error for LockError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.0 {
            Cause::File(_, cause) | Cause::Text(cause) => cause.source(),
        }
    }
}

debug_as_display!(LockError);
