//! Remembers the commands that ignored `server/discover` or crashed on it, so that connecting to one
//! again does not cost a timeout or a restart.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::sync::lock;

/// After this long a command is probed again. Its crash may have had another cause, or it may have
/// been upgraded.
const LIFETIME: Duration = Duration::from_secs(5 * 60);
const MAX_COMMANDS: usize = 256;

/// Each command's `Target::identity`, and when its probe failed. Oldest first.
static FAILED: Mutex<VecDeque<(u64, Instant)>> = Mutex::new(VecDeque::new());

pub(super) fn failed_recently(identity: u64) -> bool {
    lock(&FAILED).iter().any(|(other, when)| *other == identity && when.elapsed() < LIFETIME)
}

pub(super) fn note_failure(identity: u64) {
    forget(identity);
    let mut failed = lock(&FAILED);
    failed.push_back((identity, Instant::now()));
    if failed.len() > MAX_COMMANDS {
        failed.pop_front();
    }
}

pub(super) fn forget(identity: u64) {
    lock(&FAILED).retain(|(other, _)| *other != identity);
}
