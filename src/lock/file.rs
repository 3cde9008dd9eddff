//! Lock files on disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mcp_typestate_common::lock::{Contents, Document, Error};

use super::{Lock, LockError, LockFile, ProjectLock};

impl Lock {
    /// Reads a lock file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or [`parse`](Self::parse) refuses it. The error names the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LockError> {
        let path = path.as_ref();
        let document = Document::read(path);
        document.map(Lock::from_document).map_err(|cause| LockError::of_file(path, cause))
    }

    /// Writes the lock file atomically: a reader sees all of the old text, or all of the new.
    ///
    /// A symbolic link is kept and its target is written, even if that does not exist yet. An old file's
    /// permissions are kept, and on Unix so are its owner and group, where this user may set them.
    ///
    /// # Errors
    ///
    /// If it cannot be written, or would be too large to read back. The old file is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), LockError> {
        write(path.as_ref(), &self.to_json())
    }
}

impl ProjectLock {
    /// Reads a project's lock file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or [`parse`](Self::parse) refuses it. The error names the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LockError> {
        let path = path.as_ref();
        let project = Contents::read(path).and_then(Contents::into_project);
        project.map(ProjectLock::from_project).map_err(|cause| LockError::of_file(path, cause))
    }

    /// Writes the lock file atomically, as [`Lock::write`] does.
    ///
    /// # Errors
    ///
    /// If it cannot be written, or would be too large to read back. The old file is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), LockError> {
        write(path.as_ref(), &self.to_json())
    }
}

impl LockFile {
    /// Reads a lock file of either kind.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is malformed. The error names the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LockError> {
        let path = path.as_ref();
        Ok(match Contents::read(path).map_err(|cause| LockError::of_file(path, cause))? {
            Contents::Server(document) => LockFile::Server(Lock::from_document(*document)),
            Contents::Project(project) => LockFile::Project(ProjectLock::from_project(project)),
        })
    }
}

fn write(path: &Path, text: &str) -> Result<(), LockError> {
    let written = match text.len() {
        ..=Lock::MOST_BYTES => replace(path, text).map_err(Error::Io),
        _ => Err(Error::TooLarge(Lock::MOST_BYTES)),
    };
    written.map_err(|cause| LockError::of_file(path, cause))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = follow_links(path)?;
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let folder = path.parent().unwrap_or(&path);
    // Made by `File`, so that a new lock gets the usual permissions and not a temporary file's.
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    if let Some(old) = old {
        #[cfg(unix)]
        copy_owner(&old, draft.as_file());
        // After the owner, because changing that clears the set-user-ID and set-group-ID bits.
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|error| error.error)
}

/// The file that `path` leads to. Unlike with `fs::canonicalize`, that file need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    // The limit that Linux has.
    const MAX_SYMLINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..=MAX_SYMLINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Only root can give a file to another user. Others can still keep its group, if they belong to that.
#[cfg(unix)]
fn copy_owner(old: &fs::Metadata, new: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
}
