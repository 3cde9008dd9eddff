//! A server that runs as our child process, together with every process that it starts.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

#[cfg(unix)]
use self::unix::ProcessGroup as Group;
#[cfg(windows)]
use self::windows::JobObject as Group;
use super::Stream;
use crate::connection::Peer;
use crate::error::{Error, PeerOutput};
use crate::sync::{lock, spawn_boxed};
use crate::text::Escaped;

/// How long we wait for descendants to be gone after SIGKILL. It is short because a zombie counts
/// as a member of its group, and process 1 of a container may never reap it.
const KILLED_DESCENDANTS_TIMEOUT: Duration = Duration::from_millis(100);

/// The server's process and its descendants: a process group on Unix, and a job object on Windows.
/// Dropping it kills every process that is still running.
pub(super) struct ProcessTree {
    group: Group,
    stderr_reader: JoinHandle<()>,
    needs_terminal: bool,
    is_shut_down: bool,
}

/// A child's standard streams, each of which can be taken once.
type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

/// Why the server's own process is no longer running.
enum Halt {
    Exited,
    /// The system suspended it, because it or a descendant tried to use our terminal.
    #[cfg_attr(windows, expect(dead_code, reason = "Windows does not suspend background processes"))]
    NeedsTerminal,
}

impl ProcessTree {
    /// Sets `command` up for [`spawn`](Self::spawn), which may then be called any number of times.
    pub(super) fn configure(command: &mut Command) {
        pipe_standard_streams(command);
        Group::configure(command);
    }

    /// Starts the server. The stream reads its standard output and writes its standard input.
    pub(super) fn spawn(command: &mut Command, peer: &Arc<Peer>) -> Result<(Self, Stream), Error> {
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let failed = |cause| Error::Spawn { program: program.clone(), cause };
        let mut group =
            Group::spawn(command).map_err(|cause| failed(explain_spawn_error(cause, command.as_std())))?;
        let (Some(stdin), Some(stdout), Some(stderr)) = group.take_pipes() else {
            return Err(failed(io::ErrorKind::BrokenPipe.into()));
        };
        let stderr_reader = spawn_boxed(read_stderr(stderr, Arc::clone(peer)));
        let tree = ProcessTree { group, stderr_reader, needs_terminal: false, is_shut_down: false };
        Ok((tree, Stream::new(stdout, stdin)))
    }

    /// Waits until the server's own process exits or [needs the terminal](Self::needs_terminal).
    /// Its descendants may still be running.
    pub(super) async fn halted(&mut self) {
        self.needs_terminal = matches!(self.group.halted().await, Halt::NeedsTerminal);
        if self.needs_terminal {
            // Ending it now closes its pipes, so that the error need not wait for more output.
            self.group.terminate();
        }
    }

    /// Whether the server was suspended for trying to use our terminal. It would never resume.
    pub(super) fn needs_terminal(&self) -> bool {
        self.needs_terminal
    }

    /// Waits up to `limit` for the server's exit status, and as long again for the rest of its
    /// standard error, so that an error can report both.
    pub(super) async fn wait_for_status_and_stderr(&mut self, limit: Duration) -> Option<ExitStatus> {
        let status = timeout(limit, self.group.wait_for_child()).await.ok()?.ok()?;
        if !self.stderr_reader.is_finished() {
            let _ = timeout(limit, &mut self.stderr_reader).await;
        }
        // If it needed the terminal, its status would only show our own signal.
        (!self.needs_terminal).then_some(status)
    }

    /// Ends all the processes, once the caller has closed the server's input. Waits `exit_timeout`
    /// for the server to exit by itself, then sends SIGTERM, and then SIGKILL after `grace`.
    pub(super) async fn shut_down(mut self, exit_timeout: Duration, grace: Duration) {
        let _ = timeout(exit_timeout, self.group.wait_for_child()).await;
        if !self.needs_terminal {
            self.group.terminate();
        }
        if timeout(grace, self.group.wait_for_all()).await.is_err() {
            self.group.kill();
            let _ = timeout(grace, self.group.wait_for_child()).await;
            let _ = timeout(grace.min(KILLED_DESCENDANTS_TIMEOUT), self.group.wait_for_all()).await;
        }
        self.is_shut_down = true;
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // This happens when the runtime is dropped before `shut_down` has finished. After that, the
        // group's id may belong to another process and must not be signalled.
        if !self.is_shut_down {
            self.group.kill();
        }
        self.stderr_reader.abort();
    }
}

fn pipe_standard_streams(command: &mut Command) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
}

/// Names the cause where the system's error is vague. For example, it reports a missing program
/// and a missing working folder in the same way.
fn explain_spawn_error(cause: io::Error, command: &std::process::Command) -> io::Error {
    use io::ErrorKind::{InvalidInput, NotFound};

    let has_line_break = |text: &std::ffi::OsStr| text.to_string_lossy().contains(['\r', '\n']);
    let reason = match cause.kind() {
        NotFound if command.get_current_dir().is_some_and(|folder| !folder.is_dir()) => {
            "its working folder does not exist"
        }
        NotFound if command.get_program().as_encoded_bytes().contains(&b' ') => {
            "no program has that whole name (arguments are given apart from it)"
        }
        InvalidInput if cfg!(windows) && command.get_args().any(has_line_break) => {
            "an argument has a line break, which cannot be passed to a batch file (use an environment variable)"
        }
        _ => return cause,
    };
    io::Error::new(cause.kind(), reason)
}

/// Reads the server's standard error, so that the server never blocks on a full pipe. Logs each
/// line, and keeps the last ones for error messages.
async fn read_stderr(stderr: ChildStderr, peer: Arc<Peer>) {
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    while let Ok(1..) =
        (&mut stderr).take(PeerOutput::MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).await
    {
        let text = || String::from_utf8_lossy(line.trim_ascii_end());
        tracing::debug!(target: "mcp_typestate::stderr", "{}", Escaped::long(&text()));
        lock(&peer.output).add_stderr(&line);
        line.clear();
        // Lines that are already buffered never yield, so a flood of them would delay timeouts and signals.
        tokio::task::coop::consume_budget().await;
    }
}
