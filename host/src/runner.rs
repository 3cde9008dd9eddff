//! The task that connects to one server, follows its changes, and connects again when it must.

use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::caps::{Elicitation, ElicitationForm, ElicitationUrl, Prompts, Resources, Tools};
use mcp_typestate::client::{Call, ClientBuilder, Subscription};
use mcp_typestate::negotiation::{Drift, ItemKind, Unproven};
use mcp_typestate::policy::Allowlist;
use mcp_typestate::transport::{RestartEvent, Target};
use mcp_typestate::{Capability, Client, Error, Lock, Policy};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::events::Status;
use crate::slot::{Connection, Slot, State, Survey};
use crate::source::Cause;

/// The pause before connecting again doubles between these bounds. A call shortens it to the first.
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// The pause after a listing, so that a server that keeps changing cannot keep us busy.
const LISTING_INTERVAL: Duration = Duration::from_millis(200);
/// When a list that could not be read is asked for again.
const LISTING_RETRY: Duration = Duration::from_secs(10);
/// How long running calls get to finish after their server's lock has been replaced.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Configure = dyn Fn(&str, &Lock) -> ClientBuilder + Send + Sync;

pub(crate) struct Runner {
    pub slot: Arc<Slot>,
    pub target: Box<dyn Fn() -> Result<Target, Cause> + Send + Sync>,
    pub configure: Arc<Configure>,
}

impl Runner {
    /// Runs until `stop` is set, which closes the server, or dropped, which leaves it to the clients that
    /// were handed out.
    pub(crate) async fn run(self, mut stop: watch::Receiver<bool>) {
        let mut open = None;
        let is_closed = tokio::select! {
            biased;
            stopped = stop.wait_for(|is_closed| *is_closed) => stopped.is_ok(),
            () = self.follow_locks(&mut open) => false,
        };
        self.slot.close();
        if let (Some(Connection { client, .. }), true) = (open, is_closed) {
            client.close().await;
        }
    }

    /// A client's policy cannot be widened, so each lock gets a connection of its own. `open` has it until
    /// it has been closed.
    async fn follow_locks(&self, open: &mut Option<Connection>) {
        loop {
            self.wait_for(|state| matches!(state.status, Status::Starting)).await;
            let Some(lock) = self.slot.state.borrow().lock.clone() else { continue };
            tokio::select! {
                biased;
                () = self.wait_for(|state| !state.has(&lock)) => {}
                () = self.keep_connected(&lock, open) => {}
            }
            if let Some(Connection { client, calls }) = open {
                let _ = timeout(DRAIN_TIMEOUT, calls.closed()).await;
                client.clone().close().await;
            }
            *open = None;
        }
    }

    async fn keep_connected(&self, lock: &Arc<Lock>, open: &mut Option<Connection>) {
        let mut backoff = MIN_BACKOFF;
        loop {
            let (sender, restarts) = mpsc::unbounded_channel();
            // Boxed, so that an idle server's task does not hold the memory of this future.
            match Box::pin(self.connect(lock, sender)).await {
                Ok(client) => {
                    let connection = open.insert(Connection { client, calls: watch::Sender::new(()) });
                    let closed = tokio::select! {
                        biased;
                        closed = connection.client.closed() => closed,
                        () = self.follow_server(lock, connection, restarts) => continue,
                    };
                    *open = None;
                    self.slot.update(lock, |state| {
                        state.connection = None;
                        self.slot.change_status(state, Status::Restarting(closed));
                    });
                    backoff = MIN_BACKOFF;
                }
                Err(cause) => self.set_status(lock, Status::Failed(cause)),
            }
            let is_needed = self.wait_for(|state| matches!(state.status, Status::Starting));
            let _ = timeout(backoff, async { tokio::join!(is_needed, sleep(MIN_BACKOFF)) }).await;
            backoff = (backoff * 2).min(MAX_BACKOFF);
        }
    }

    async fn connect(
        &self,
        lock: &Arc<Lock>,
        restarts: mpsc::UnboundedSender<RestartEvent>,
    ) -> Result<Client<()>, Cause> {
        let target = (self.target)()?.on_restart(move |event| _ = restarts.send(event));
        let builder = (self.configure)(&self.slot.name, lock).policy(self.policy(lock));
        builder.connect(target).await.map_err(|error| {
            self.slot.update(lock, |state| state.failed_record = Some(Arc::new(error.record().clone())));
            Arc::new(error) as Cause
        })
    }

    /// A tool must pass both the lock and the config's lists. A server is offered only the client's capabilities
    /// that its lock has.
    fn policy(&self, lock: &Lock) -> Policy {
        let (filter, approved) = (&self.slot.filter, lock.tools().map(|tool| tool.name.as_str()));
        let (kept, left_out): (Vec<_>, Vec<_>) = approved.partition(|name| filter.allows(name));
        let policy =
            lock.policy().tools(Allowlist::of(kept).decline(left_out).decline(lock.declined_tools()));
        if lock.version() == 1 {
            return policy;
        }
        let mut declared: Vec<_> = lock.client_capabilities().collect();
        // As on the wire, `elicitation` with no mode means forms.
        if declared.contains(&Elicitation::NAME) && !declared.contains(&ElicitationUrl::NAME) {
            declared.push(ElicitationForm::NAME);
        }
        policy.client_capabilities(declared)
    }

    /// Publishes the connection, and then each change of the server. It never returns.
    async fn follow_server(
        &self,
        lock: &Arc<Lock>,
        connection: &Connection,
        mut restarts: mpsc::UnboundedReceiver<RestartEvent>,
    ) {
        let (mut drift, mut has_started) = (connection.client.drift(), true);
        loop {
            let mut survey = Box::pin(self.survey(lock, &connection.client)).await;
            let is_incomplete =
                survey.tools.is_none() || survey.prompts.is_none() || survey.templates.is_none();
            let retry_at = is_incomplete.then(|| Instant::now() + LISTING_RETRY);
            self.slot.update(lock, |state| {
                if state.connection.is_none() {
                    // Until now the lock's items were offered. None of them has been confirmed.
                    survey.tools.get_or_insert_default();
                    survey.prompts.get_or_insert_default();
                    survey.templates.get_or_insert_default();
                    state.connection = Some(connection.clone());
                }
                self.slot.apply(state, lock, survey);
                if has_started {
                    self.slot.change_status(state, Status::Ready);
                }
            });
            has_started = self.next_change(lock, &mut drift, &mut restarts, retry_at).await;
        }
    }

    /// Waits until the lists must be read again. Returns whether that is because of a new process.
    async fn next_change(
        &self,
        lock: &Arc<Lock>,
        drift: &mut Subscription<Drift>,
        restarts: &mut mpsc::UnboundedReceiver<RestartEvent>,
        retry_at: Option<Instant>,
    ) -> bool {
        let (earliest, mut due) = (Instant::now() + LISTING_INTERVAL, retry_at);
        let mut is_running = true;
        loop {
            tokio::select! {
                biased;
                Some(event) = restarts.recv() => {
                    is_running = false;
                    match event {
                        RestartEvent::Exited(closed) => self.set_status(lock, Status::Restarting(closed)),
                        RestartEvent::Failed(error) => self.set_status(lock, Status::Failed(error)),
                        _ => return true,
                    }
                }
                () = tokio::time::sleep_until(due.unwrap_or(earliest)), if due.is_some() && is_running => return false,
                // The events of one change come together, and one listing answers them all.
                Some(_) = drift.next() => due = Some(earliest),
                else => std::future::pending().await,
            }
        }
    }

    async fn survey(&self, lock: &Lock, client: &Client<()>) -> Survey {
        let tools = list(client.try_with::<Tools>().map(|client| client.tools_list())).await;
        let prompts = list(client.try_with::<Prompts>().map(|client| client.prompts_list())).await;
        let templates =
            list(client.try_with::<Resources>().map(|client| client.resources_templates_list())).await;
        let mut drift = lock.drift(&client.record());
        drift.retain(|drift| drift.kind != ItemKind::Tool || self.slot.filter.allows(&drift.name));
        Survey { tools, prompts, templates, drift }
    }

    fn set_status(&self, lock: &Arc<Lock>, status: Status) {
        self.slot.update(lock, |state| self.slot.change_status(state, status));
    }

    async fn wait_for(&self, condition: impl FnMut(&State) -> bool) {
        // The slot has the sender, so this cannot fail.
        let _ = self.slot.state.subscribe().wait_for(condition).await;
    }
}

/// `None` if asking again may help. Many servers that have resources do not know the method for templates.
async fn list<T>(call: Result<Call<Vec<T>>, Unproven>) -> Option<Vec<T>> {
    let Ok(call) = call else { return Some(Vec::new()) };
    match call.await {
        Err(Error::NotImplemented { .. }) => Some(Vec::new()),
        listed => listed.ok(),
    }
}
