//! Lock files on disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::format::Cause;
use super::{Lock, LockError};

impl Lock {
    /// Reads a lock file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or [`parse`](Self::parse) refuses it. The error names the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LockError> {
        let path = path.as_ref();
        let document = mcp_typestate_common::lock::Document::read(path);
        document.map(Lock::from_document).map_err(|cause| LockError { path: Some(path.to_owned()), cause })
    }

    /// Writes the lock file atomically: a reader sees all of the old text, or all of the new.
    ///
    /// # Errors
    ///
    /// If it cannot be written, or would be too large to read back. The old file is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), LockError> {
        let (path, text) = (path.as_ref(), self.to_json());
        let written = match text.len() {
            ..=Lock::MOST_BYTES => replace(path, &text).map_err(Cause::Io),
            _ => Err(Cause::TooLarge(Lock::MOST_BYTES)),
        };
        written.map_err(|cause| LockError { path: Some(path.to_owned()), cause })
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // Through a symbolic link, the file is replaced and the link is kept.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Made by `File`, so that a new lock gets the usual permissions and not a temporary file's.
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|error| error.error)
}
