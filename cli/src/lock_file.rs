//! Reads lock files, and picks from one what the target needs.

use std::path::Path;

use mcp_typestate::{Lock, LockFile, ProjectLock};

use crate::failure::{Failure, Outcome};
use crate::project::Project;
use crate::{args, interrupt, text};

/// The file may be a pipe, as with `<(git show main:a.lock)`.
pub async fn read(path: &Path) -> Outcome<LockFile> {
    let path = path.to_owned();
    Ok(interrupt::blocking(move || LockFile::read(path)).await?)
}

pub async fn read_if_present(path: &Path) -> Outcome<Option<LockFile>> {
    match path.try_exists() {
        Ok(false) => Ok(None),
        // If the check itself failed, reading the file gives the reason.
        _ => read(path).await.map(Some),
    }
}

/// The lock of the one server that `target` names.
pub async fn read_for_server(path: &Path, target: &args::Target) -> Outcome<Lock> {
    match read(path).await? {
        LockFile::Server(lock) => Ok(lock),
        LockFile::Project(mut project) => {
            let name = entry_name(path, &project, target)?;
            project.remove(name).ok_or_else(|| {
                Failure::refused(format!(
                    "the server `{name}` is not in {}, so it was not started",
                    path.display()
                ))
                .hint("After review, add it with `mcp-typestate lock FILE --config FILE --server NAME`.")
            })
        }
    }
}

/// The file of `--lock`, if that was given.
pub async fn read_option(path: Option<&Path>, target: &args::Target) -> Outcome<Option<Lock>> {
    match path {
        Some(path) => read_for_server(path, target).await.map(Some),
        None => Ok(None),
    }
}

/// Which entry of a project's lock is that of the one server that `target` names.
pub fn entry_name<'a>(path: &Path, project: &ProjectLock, target: &'a args::Target) -> Outcome<&'a str> {
    target.server.as_deref().ok_or_else(|| {
        let (path, names) = (path.display(), text::names(project.iter().map(|(name, _)| name)));
        Failure::usage(format!(
            "{path} locks a whole project, so it needs `--config FILE`; its servers: {names}"
        ))
    })
}

/// Refuses the lock of one server.
pub fn for_project(path: &Path, file: LockFile, project: &Project) -> Outcome<ProjectLock> {
    match file {
        LockFile::Server(_) => Err(project.needs_server(path)),
        LockFile::Project(lock) => Ok(lock),
    }
}
