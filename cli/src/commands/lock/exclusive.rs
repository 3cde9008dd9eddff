//! Lets only one run at a time read, change and write a lock file.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use crate::diagnostics;
use crate::failure::{Failure, Outcome};

const RETRY_INTERVAL: Duration = Duration::from_millis(10);
/// As on Linux. Reading the file reports a longer chain.
const MAX_SYMLINKS: usize = 40;

/// Keeps other runs out until it is dropped. The system releases it if this process dies.
pub struct Guard {
    _held: Option<File>,
}

/// Waits at most `timeout` for other runs to finish with `file`.
pub async fn acquire(file: &Path, timeout: Duration) -> Outcome<Guard> {
    let attempts = async {
        loop {
            match try_acquire(&follow_links(file)?)? {
                Some(held) => return io::Result::Ok(held),
                None => tokio::time::sleep(RETRY_INTERVAL).await,
            }
        }
    };
    let file = file.display();
    match tokio::time::timeout(timeout, attempts).await {
        Ok(Ok(held)) => Ok(Guard { _held: Some(held) }),
        // The folder is missing, which writing the file will report.
        Ok(Err(error)) if error.kind() == io::ErrorKind::NotFound => Ok(Guard { _held: None }),
        // Some network file systems have no locks, and the command must still work there.
        Ok(Err(error)) => {
            diagnostics::warning(&format!(
                "other runs cannot be kept from writing {file} at the same time: {error}"
            ));
            Ok(Guard { _held: None })
        }
        Err(_) => Err(Failure::usage(format!(
            "another process is still changing {file}; run this again when it ends"
        ))),
    }
}

/// Two runs may name the same file through different links, and the file need not exist yet.
fn follow_links(file: &Path) -> io::Result<PathBuf> {
    let mut file = path::absolute(file)?;
    for _ in 0..MAX_SYMLINKS {
        let Ok(target) = fs::read_link(&file) else { break };
        file.pop();
        file.push(target);
    }
    Ok(file)
}

/// Locks the folder, because the file itself may not exist, and is replaced when it is written.
#[cfg(unix)]
fn try_acquire(file: &Path) -> io::Result<Option<File>> {
    let folder = File::open(file.parent().unwrap_or(file))?;
    match folder.try_lock() {
        Ok(()) => Ok(Some(folder)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

/// Windows cannot lock a folder. This opens a file beside ours that nobody else can open, and that is
/// deleted when it is closed.
#[cfg(windows)]
fn try_acquire(file: &Path) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    let mut name = file.as_os_str().to_owned();
    name.push(".updating");
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    // While the last holder's file is being deleted, access to it is denied for a moment.
    let opened = options.open(&name).or_else(|_| {
        std::thread::sleep(RETRY_INTERVAL);
        options.open(&name)
    });
    match opened {
        Ok(held) => Ok(Some(held)),
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        Err(error) => Err(error),
    }
}
