//! A server that runs as our child, with every process that it starts.

use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Stream;
use crate::connection::Peer;
use crate::error::{Error, PeerOutput};
use crate::sync::lock;
use crate::text::Escaped;

/// A process group, or a job object on Windows. Dropping it kills all that is left in it.
pub(super) struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    stderr: JoinHandle<()>,
    is_gone: bool,
}

pub(super) fn prepare(mut command: Command) -> CommandWrap {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::tokio::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::tokio::JobObject);
    command
}

/// The system has one error for a missing program and for a missing folder.
fn explain(cause: std::io::Error, command: &std::process::Command) -> std::io::Error {
    let reason = match cause.kind() {
        std::io::ErrorKind::NotFound if command.get_current_dir().is_some_and(|folder| !folder.is_dir()) => {
            "its working folder does not exist"
        }
        std::io::ErrorKind::NotFound if command.get_program().as_encoded_bytes().contains(&b' ') => {
            "no program has that whole name (arguments are given apart from it)"
        }
        _ => return cause,
    };
    std::io::Error::new(cause.kind(), reason)
}

impl ProcessTree {
    pub(super) fn spawn(command: &mut CommandWrap, peer: &Arc<Peer>) -> Result<(Self, Stream), Error> {
        let program = command.command().as_std().get_program().to_string_lossy().into_owned();
        let failed = |cause| Error::Spawn { program: program.clone(), cause };
        let mut child =
            command.spawn().map_err(|cause| failed(explain(cause, command.command().as_std())))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        let stderr = tokio::spawn(follow(stderr, Arc::clone(peer)));
        Ok((ProcessTree { child, stderr, is_gone: false }, Stream::new(stdout, stdin)))
    }

    /// Waits for the process that we started, not for the rest of the tree.
    pub(super) async fn exited(&mut self) -> Option<ExitStatus> {
        self.child.inner_mut().wait().await.ok()
    }

    /// Gives a process that is going away a moment to leave its status and its last words.
    pub(super) async fn last_words(&mut self, moment: Duration) -> Option<ExitStatus> {
        let status = timeout(moment, self.exited()).await.ok()??;
        if !self.stderr.is_finished() {
            let _ = timeout(moment, &mut self.stderr).await;
        }
        Some(status)
    }

    /// Waits `first` for it to leave, its input being closed; then asks; and after `grace` insists.
    pub(super) async fn reap(mut self, first: Duration, grace: Duration) {
        let _ = timeout(first, self.exited()).await;
        self.is_gone = timeout(grace, self.terminate()).await == Ok(true);
        if !self.is_gone {
            let _ = self.child.start_kill();
            let _ = timeout(grace, self.child.wait()).await;
            self.is_gone = true;
        }
    }

    /// Returns whether the whole tree is gone.
    #[cfg(unix)]
    async fn terminate(&mut self) -> bool {
        const SIGTERM: i32 = 15;
        // Ignored by default, so it only tells whether the group has a member. It is 28 on Linux and the BSDs.
        const SIGWINCH: i32 = 28;
        let _ = self.child.signal(SIGTERM);
        self.exited().await;
        while self.child.signal(SIGWINCH).is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        true
    }

    /// Windows has no gentler way than to end the job.
    #[cfg(not(unix))]
    async fn terminate(&mut self) -> bool {
        false
    }
}

/// This runs when the runtime shuts down before the tree has been reaped.
impl Drop for ProcessTree {
    fn drop(&mut self) {
        if !self.is_gone {
            let _ = self.child.start_kill();
        }
        self.stderr.abort();
    }
}

/// Keeps the pipe drained, and its last lines for an error.
async fn follow(stderr: ChildStderr, peer: Arc<Peer>) {
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    while let Ok(1..) =
        (&mut stderr).take(PeerOutput::MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).await
    {
        let text = || String::from_utf8_lossy(line.trim_ascii_end());
        tracing::debug!(target: "mcp_typestate::stderr", "{}", Escaped::long(&text()));
        lock(&peer.output).add_stderr(&line);
        line.clear();
    }
}
