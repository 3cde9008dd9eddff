//! Starts the server's process again when it has ended, and has the [`Renewer`] negotiate with the new one.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::inbound::Inbound;
use super::renewer::Renewer;
use crate::client::session::{Era, Session};
use crate::error::Error;
use crate::sync::spawn_boxed;
use crate::transport::{CloseOnDrop, RestartEvent, Restarter};

/// The first restart is immediate. The pause before each further one doubles between these bounds.
const MIN_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A call that is waiting shortens a longer pause to this.
const MAX_BACKOFF_FOR_CALL: Duration = Duration::from_secs(1);
/// After a process has served for this long, the next restart counts as the first.
const STABLE_AFTER: Duration = Duration::from_secs(10);

/// The task that renews the session of a command that is started again. It ends with the connection.
pub(super) struct Supervisor {
    renewer: Renewer,
    restarter: Restarter,
    /// The pause before the next start.
    backoff: Duration,
}

impl Supervisor {
    pub(super) fn start(renewer: Renewer, restarter: Restarter) {
        restarter.enable();
        let (peer, client) = (Arc::clone(&renewer.0.session.peer), Inbound(Arc::clone(&renewer.0)));
        let mut supervisor = Supervisor { renewer, restarter, backoff: Duration::ZERO };
        spawn_boxed(async move {
            // Between two processes, no other task is there to end the calls and the streams.
            let _closer = CloseOnDrop(&peer, &client);
            tokio::select! {
                biased;
                () = peer.calls.closed() => {}
                () = supervisor.run() => {}
            }
        });
    }

    async fn run(&mut self) {
        loop {
            let serving_since = Instant::now();
            self.renewer.wait_for_expiry().await;
            if serving_since.elapsed() >= STABLE_AFTER {
                self.backoff = Duration::ZERO;
            }
            // A process that still runs can make the session expire too, by rejecting the agreed revision.
            if self.restarter.has_exited() || self.renewer.renew(false).await.is_err() {
                self.restart().await;
            }
            // If the new process ended before its negotiation was in force, that could not expire it.
            if self.restarter.has_exited() {
                self.session().expire();
            }
            self.renewer.ask_approvals().await;
            self.wait_for_late_items().await;
            self.session().renewal.finish(Ok(())).await;
        }
    }

    /// Starts processes until negotiating with one succeeds.
    async fn restart(&mut self) {
        if let Some(closed) = self.restarter.stop().await {
            self.restarter.report(RestartEvent::Exited(closed));
        }
        // The era that worked is tried first, since a server may ignore the probe or crash on it. After a
        // failure the other one is, since the program may have been replaced.
        let mut skips_probe = matches!(self.session().state().era, Era::Handshake);
        while let Err(error) = self.attempt(skips_probe).await {
            self.restarter.report(RestartEvent::Failed(Arc::clone(&error)));
            self.session().renewal.finish(Err(error)).await;
            self.restarter.stop().await;
            skips_probe = !skips_probe;
        }
        self.restarter.report(RestartEvent::Restarted);
    }

    async fn attempt(&mut self, skips_probe: bool) -> Result<(), Arc<Error>> {
        let pause = self.backoff;
        self.backoff = (pause * 2).clamp(MIN_BACKOFF, MAX_BACKOFF);
        let renewal = &self.session().renewal;
        let for_call = async { tokio::join!(renewal.requested(), sleep(MAX_BACKOFF_FOR_CALL)) };
        let _ = timeout(pause, for_call).await;
        self.restarter.start(Inbound(Arc::clone(&self.renewer.0)))?;
        self.renewer.renew(skips_probe).await
    }

    /// As when connecting, the calls that waited are not refused a tool that is only listed late.
    async fn wait_for_late_items(&self) {
        let (connection, limit) = (Arc::clone(&self.renewer.0), self.session().config.late_items_timeout);
        // On a task of its own, since listing runs the application's approver.
        let _ = spawn_boxed(async move { _ = timeout(limit, connection.wait_for_late_items()).await }).await;
    }

    fn session(&self) -> &Session {
        &self.renewer.0.session
    }
}
