//! Puts the lock file in force whenever it changes.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mcp_typestate_host::Proxy;
use serde_json::json;

use super::log::Log;
use crate::failure::{Failure, Outcome};
use crate::{args, diagnostics, interrupt, lock_file};

/// Polling also notices a file that is replaced, a link that is moved, and a change on a network drive.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct LockWatcher {
    path: PathBuf,
    /// `None` if there was no regular file.
    version: Option<Version>,
}

/// What changes when a file is written or replaced.
#[derive(PartialEq)]
struct Version {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and the time of its last change, which a copy that keeps the other times does not keep.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl LockWatcher {
    /// Call this before the first reading, so that no change after that is missed.
    pub fn new(path: &Path) -> Self {
        LockWatcher { path: path.to_owned(), version: Version::of(path) }
    }

    pub async fn follow(mut self, proxy: &Proxy, target: &args::Target, log: &Log) -> Infallible {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let path = self.path.clone();
            let version = interrupt::blocking(move || Version::of(&path)).await;
            if version == self.version {
                continue;
            }
            self.version = version;
            match self.apply(proxy, target).await {
                Ok(()) => {
                    diagnostics::note(&format!("{} has changed, and is in force", self.path.display()));
                    log.append(json!({"event": "lock_applied"})).await;
                }
                Err(failure) => {
                    let message = format!("the earlier lock stays in force: {failure}");
                    diagnostics::error(&message);
                    log.append(json!({"event": "lock_ignored", "message": diagnostics::redact(&message)}))
                        .await;
                }
            }
        }
    }

    async fn apply(&self, proxy: &Proxy, target: &args::Target) -> Outcome {
        if self.version.is_none() {
            return Err(Failure::usage(format!("{} is gone, or is not a regular file", self.path.display())));
        }
        let lock = super::for_target(lock_file::read(&self.path).await?, &self.path, target)?;
        proxy.replace_lock(lock).map_err(Failure::usage)
    }
}

impl Version {
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some(Version {
            length: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            inode: (file.ino(), file.ctime(), file.ctime_nsec()),
        })
    }
}
