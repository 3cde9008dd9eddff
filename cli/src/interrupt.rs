//! Ends the server when the command is told to stop. The server is in a process group of its own, so
//! a terminal's Ctrl-C never reaches it.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};

/// Covers the library's steps of shutdown: closing the server's input, and then `SIGTERM`.
const PATIENCE: Duration = Duration::from_secs(5);

/// Runs `work`, unless a signal comes first. The status is then 128 and the signal's number.
pub fn run(work: impl Future<Output = ExitCode>) -> io::Result<ExitCode> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        let mut signals = Signals::listen()?;
        let number = tokio::select! {
            status = work => return Ok(status),
            number = signals.next() => number,
        };
        // Dropping the work dropped its client, whose task is now ending the server.
        tokio::select! {
            _ = tokio::time::timeout(PATIENCE, all_tasks_ended()) => {}
            _ = signals.next() => {}
        }
        Ok(ExitCode::from(128 + number))
    });
    // This kills what is left of the server, and does not wait for output that nobody reads.
    runtime.shutdown_background();
    status
}

async fn all_tasks_ended() {
    while Handle::current().metrics().num_alive_tasks() > 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 3]);

#[cfg(unix)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Signals([
            signal(SignalKind::hangup())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    async fn next(&mut self) -> u8 {
        let [hangup, interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = hangup.recv() => 1,
            _ = interrupt.recv() => 2,
            _ = terminate.recv() => 15,
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Signals)
    }

    async fn next(&mut self) -> u8 {
        self.0.recv().await;
        2
    }
}
