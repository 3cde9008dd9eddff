//! Ends the server when the command is told to stop. The server is in a process group of its own, so
//! a terminal's Ctrl-C never reaches it.

use std::process::ExitCode;
use std::time::Duration;
use std::{io, panic};

use tokio::runtime::{Builder, Handle};

use crate::diagnostics;

/// How long the server gets to end after a signal. It covers the library's steps of shutdown: closing the
/// server's input, and then `SIGTERM`.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
/// How long standard error gets, after that, to take the server's last lines.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

/// Runs `work`, unless a signal comes first. The status is then 128 plus the signal's number.
pub fn run(work: impl Future<Output = ExitCode>) -> io::Result<ExitCode> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        let mut signals = Signals::listen()?;
        let number = tokio::select! {
            status = work => return Ok(status),
            number = signals.next() => number,
        };
        // Dropping the work dropped its client, whose task is now ending the server.
        let shutdown = async {
            let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, all_tasks_ended()).await;
            let _ = tokio::time::timeout(FLUSH_TIMEOUT, blocking(|| diagnostics::flush(FLUSH_TIMEOUT))).await;
        };
        tokio::select! {
            () = shutdown => {}
            _ = signals.next() => {}
        }
        Ok(ExitCode::from(128 + number))
    });
    // This kills what is left of the server, and does not wait for output that nobody reads.
    runtime.shutdown_background();
    status
}

/// Runs `work` on another thread. Whatever can wait on a pipe or a terminal goes through this, because
/// signals are handled only while the runtime's own thread is free.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()))
}

async fn all_tasks_ended() {
    while Handle::current().metrics().num_alive_tasks() > 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The signals that are sent to stop a command, each with its number.
#[cfg(unix)]
struct Signals(Vec<(u8, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [
            SignalKind::interrupt(),
            SignalKind::quit(),
            SignalKind::terminate(),
            SignalKind::alarm(),
            SignalKind::user_defined1(),
            SignalKind::user_defined2(),
        ];
        let hangup = (!is_hangup_ignored()).then(SignalKind::hangup);
        let listen = |kind: SignalKind| Ok((kind.as_raw_value() as u8, signal(kind)?));
        kinds.into_iter().chain(hangup).map(listen).collect::<io::Result<_>>().map(Signals)
    }

    async fn next(&mut self) -> u8 {
        use std::task::Poll;
        std::future::poll_fn(|context| {
            let mut signals = self.0.iter_mut();
            let received =
                signals.find_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
            received.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Whether we were started with `SIGHUP` ignored, as by `nohup`. Installing a handler would undo that.
///
/// Asking the system takes `unsafe`. A child inherits the setting, so we see if one survives the signal.
#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    let mut probe = std::process::Command::new("/bin/sh");
    probe.args(["-c", "kill -HUP $$"]).env_clear().output().is_ok_and(|output| output.status.success())
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak);

#[cfg(windows)]
impl Signals {
    fn listen() -> io::Result<Self> {
        Ok(Signals(tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?))
    }

    /// Both count as `SIGINT`.
    async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.0.recv() => 2,
            _ = self.1.recv() => 2,
        }
    }
}
