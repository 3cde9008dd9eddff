//! The task that watches a client's byte stream, and ends the child process behind it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Stream;
use super::child::ProcessTree;
use super::lines::{read_lines, write_lines};
use super::link::{ClientEvents, CloseOnDrop};
use super::pump::Pump;
use crate::connection::Peer;
use crate::error::Closed;
use crate::sync::{lock, spawn_boxed};

/// After a connection has broken, how long we wait for each of: the rest of the server's output, its
/// exit status, and the rest of its standard error.
const FINAL_OUTPUT_TIMEOUT: Duration = Duration::from_millis(500);

/// The handle to the task of one stream. Dropping it does not affect the task.
pub(super) struct Driver {
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct Shared {
    /// Whether another process will take this one's place, so that its end is not the connection's.
    will_restart: AtomicBool,
    has_ended: AtomicBool,
    abandoned: Notify,
    /// How the process ended, if the connection stays open for the next one.
    suspended: Mutex<Option<Closed>>,
}

impl Driver {
    /// `stopped` is from [`Link::new`](super::Link::new).
    pub(super) fn spawn(
        (tree, stream): (Option<ProcessTree>, Stream),
        peer: &Arc<Peer>,
        client: impl ClientEvents,
        stopped: watch::Receiver<Option<Duration>>,
        will_restart: bool,
    ) -> Self {
        let shared = Arc::new(Shared { will_restart: will_restart.into(), ..Shared::default() });
        let (peer, client) = (Arc::clone(peer), Arc::new(client));
        let task = spawn_boxed(drive(stream, tree, peer, client, stopped, Arc::clone(&shared)));
        Driver { shared, task }
    }

    /// From now on, the end of the stream expires the session and leaves the connection open.
    pub(super) fn expect_restart(&self) {
        self.shared.will_restart.store(true, Ordering::SeqCst);
    }

    /// Whether the stream has broken. This is set before the session is expired.
    pub(super) fn has_ended(&self) -> bool {
        self.shared.has_ended.load(Ordering::SeqCst)
    }

    /// Ends the process if it still runs, and waits until all that it started is gone. Returns how it
    /// ended, or `None` if the whole connection has.
    pub(super) async fn stop(self) -> Option<Closed> {
        self.shared.abandoned.notify_one();
        self.task.await.ok()?;
        lock(&self.shared.suspended).take()
    }
}

/// Moves the messages until either side ends the stream, and then ends the child process.
async fn drive(
    stream: Stream,
    mut tree: Option<ProcessTree>,
    peer: Arc<Peer>,
    client: Arc<dyn ClientEvents>,
    mut stopped: watch::Receiver<Option<Duration>>,
    shared: Arc<Shared>,
) {
    let closer = CloseOnDrop(&peer, &*client);
    let mut writing = Pump::spawn(write_lines(stream.writer, peer.outbox.clone()));
    let mut reading = Pump::spawn({
        let (peer, client) = (Arc::clone(&peer), Arc::clone(&client));
        async move { read_lines(stream.reader, &peer, &*client).await }
    });
    let halted = async {
        match &mut tree {
            Some(tree) => tree.halted().await,
            None => std::future::pending().await,
        }
    };
    let (mut read, mut written, mut is_abandoned) = (None, None, false);
    tokio::select! {
        biased;
        _ = stopped.changed() => {}
        outcome = &mut writing => written = Some(outcome),
        () = halted => {}
        () = shared.abandoned.notified() => is_abandoned = true,
        outcome = &mut reading => read = Some(outcome),
    }

    let (stop, mut suspended) = (*stopped.borrow(), None);
    if let Some(exit_timeout) = stop {
        if written.is_none() {
            let _ = timeout(exit_timeout, &mut writing).await;
        }
    } else {
        let will_restart = || shared.will_restart.load(Ordering::SeqCst);
        shared.has_ended.store(true, Ordering::SeqCst);
        if will_restart() {
            // Before the waits below, so that calls that are made meanwhile go to the next process.
            client.expired();
        }
        // Replies may still be in the pipe. The wait is limited because a descendant of the server
        // may hold the pipe open.
        if read.is_none() && !is_abandoned {
            read = timeout(FINAL_OUTPUT_TIMEOUT, &mut reading).await.ok();
        }
        let status = match &mut tree {
            Some(tree) if !is_abandoned => tree.wait_for_status_and_stderr(FINAL_OUTPUT_TIMEOUT).await,
            _ => None,
        };
        let cause = match (&read, &written) {
            _ if tree.as_ref().is_some_and(ProcessTree::needs_terminal) => Closed::NEEDS_TERMINAL.to_owned(),
            _ if is_abandoned => {
                "the server's process was ended, because negotiating with it failed".to_owned()
            }
            (Some(Err(error)), _) | (None, Some(Err(error))) => {
                format!("the connection to the server failed: {error}")
            }
            _ => "the server closed the connection".to_owned(),
        };
        let closed = Closed::with_output(cause, status, lock(&peer.output).clone());
        if will_restart() {
            client.expired();
            peer.suspend(&closed);
            suspended = Some(closed);
        } else {
            peer.close(closed);
        }
    }
    if suspended.is_some() {
        std::mem::forget(closer);
    } else {
        client.closed();
    }
    writing.stop().await;

    // The server's output is still read meanwhile, so that a full pipe cannot stop it from exiting.
    if let Some(tree) = tree {
        tree.shut_down(stop.unwrap_or(Duration::ZERO), peer.limits.shutdown_grace).await;
    }
    reading.stop().await;
    *lock(&shared.suspended) = suspended;
}
