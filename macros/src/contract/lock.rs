//! Reads the lock file, with the same reader as the library.

use std::path::Path;

use mcp_typestate_common::lock::{Document, Error};

use super::locked_item::LockedItem;

pub(super) type Lock = Document<LockedItem>;

/// Two errors have a different remedy at compile time.
pub(super) fn read(path: &Path) -> Result<Lock, String> {
    Lock::read(path).map_err(|error| match error {
        Error::Io(error) => {
            format!("{error}; the path is relative to Cargo.toml, and `mcp-typestate lock` writes the file")
        }
        Error::TooLarge(max) => format!("it is larger than {max} bytes; approve fewer tools"),
        other => other.to_string(),
    })
}
