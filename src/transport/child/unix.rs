//! A child and its descendants on Unix.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpgid};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use super::{Halt, Pipes};

/// Unix cannot notify us when a process group becomes empty, so we check this often.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A new process group, led by our child.
pub(super) struct ProcessGroup {
    child: Child,
    /// The id of both the group and the child.
    id: Pid,
}

impl ProcessGroup {
    pub(super) fn configure(command: &mut Command) {
        command.process_group(0);
    }

    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let child = command.spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(ProcessGroup { child, id: id.ok_or_else(|| io::Error::other("it has no process id"))? })
    }

    pub(super) fn take_pipes(&mut self) -> Pipes {
        (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
    }

    pub(super) async fn halted(&mut self) -> Halt {
        tokio::select! {
            biased;
            _ = self.child.wait() => Halt::Exited,
            Some(()) = wait_for_terminal_stop(self.id) => Halt::NeedsTerminal,
        }
    }

    pub(super) async fn wait_for_child(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub(super) async fn wait_for_all(&mut self) {
        let _ = self.child.wait().await;
        loop {
            // If we are process 1, as in a container, the child's orphans become our children, and
            // they stay in the group as zombies until we reap them.
            while let Ok(Some(_)) = waitpgid(self.id, WaitOptions::NOHANG) {}
            if test_kill_process_group(self.id).is_err() {
                return;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub(super) fn terminate(&mut self) {
        // A suspended process handles SIGTERM only after it has been resumed.
        if kill_process_group(self.id, Signal::TERM).is_ok() {
            let _ = kill_process_group(self.id, Signal::CONT);
        }
    }

    pub(super) fn kill(&mut self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

/// Waits until `child` is suspended for using our terminal. Returns `None` if we cannot watch for that.
///
/// The child's group is in the background. When any member reads from the terminal or changes its
/// settings, the system suspends the whole group, so this also detects a prompt behind a launcher.
async fn wait_for_terminal_stop(child: Pid) -> Option<()> {
    let mut child_changes = signal(SignalKind::child()).ok()?;
    while !is_stopped_by_terminal(child) {
        child_changes.recv().await?;
    }
    Some(())
}

#[cfg(any(target_os = "linux", target_os = "android", target_os = "macos", target_os = "freebsd"))]
fn is_stopped_by_terminal(child: Pid) -> bool {
    use rustix::process::{WaitId, WaitIdOptions, waitid};

    // `EXITED` is left out, so that this never takes the exit status that tokio is waiting for.
    let status = waitid(WaitId::Pid(child), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG).ok().flatten();
    let signal = status.and_then(|status| status.stopping_signal()).and_then(Signal::from_named_raw);
    matches!(signal, Some(Signal::TTIN | Signal::TTOU))
}

/// rustix lacks `waitid` or its signal number on several of the other systems.
#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos", target_os = "freebsd")))]
fn is_stopped_by_terminal(_: Pid) -> bool {
    false
}
