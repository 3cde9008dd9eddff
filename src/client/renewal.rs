//! Negotiates again when a server over HTTP has forgotten the session, or no longer keeps to it.
//!
//! From the moment that a negotiation has lapsed, the gate lets nothing through. One task meets the
//! server again on a draft of the session, and the result takes the old one's place all at once.
//! Each call that waited then passes the gate anew.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::handshake::Handshake;
use super::operation::{Operation, Subject};
use super::session::Session;
use crate::Error;
use crate::connection::lock;
use crate::negotiation::{ItemKind, NegotiationError};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::transport::http::client::{Fault, HttpError};

/// How often one request is sent again, each time because it provably did not run.
const MAX_RESENDS: u32 = 2;
/// A server that lacks a method and goes on advertising it is asked no more often than this.
const DOUBT_PAUSE: Duration = Duration::from_secs(30);
/// The first and the longest pause before an attempt that no call is waiting for.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

#[derive(Default)]
pub(super) struct Renewal {
    /// Whether the task runs. It does not while connecting, nor for a draft.
    is_kept: AtomicBool,
    /// Whether the server of the last `initialize` gave a session id, and so will tell us of a restart.
    pub has_session: AtomicBool,
    wanted: Notify,
    /// How the last attempt ended.
    outcome: watch::Sender<Option<Setback>>,
    /// When a method's absence last made us negotiate again.
    doubted: Mutex<HashMap<&'static str, Instant>>,
}

/// Why an attempt failed, in a form that all who waited can have.
#[derive(Clone)]
enum Setback {
    Http(HttpError),
    /// No revision is acceptable to both. Calls get this answer without asking again, until the instant.
    Refused(NegotiationError, Instant),
    Other(String),
}

impl From<Setback> for Error {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Http(error) => Error::Http(error),
            Setback::Refused(error, _) => error.into(),
            Setback::Other(cause) => Fault::NotRenewed(cause).into(),
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error {
            // It is not the waiting call that may have run.
            Error::Http(error) if !error.may_have_run() => Setback::Http(error),
            Error::Negotiation(error) => Setback::Refused(error, Instant::now() + PAUSES.0),
            error => Setback::Other(error.to_string()),
        }
    }
}

impl Session {
    /// Starts the task that renews this session, if it is one over HTTP.
    pub(super) fn keep_renewed(self: &Arc<Self>) {
        if self.config.is_over_http && !self.renewal.is_kept.swap(true, Ordering::AcqRel) {
            let session = Arc::clone(self);
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    () = session.peer.closed() => {}
                    () = session.renew_when_lapsed() => {}
                }
            });
        }
    }

    /// Closes the gate until there is a new negotiation.
    pub(super) fn lapse(&self) {
        if !self.amend(|state| std::mem::replace(&mut state.has_lapsed, true)) {
            self.renewal.wanted.notify_one();
        }
    }

    pub(super) fn check_not_lapsed(&self) -> Result<(), Error> {
        match self.config.is_over_http && self.state().has_lapsed {
            true => Err(Fault::Lapsed(None, None).into()),
            false => Ok(()),
        }
    }

    /// Waits until the negotiation holds, or the next attempt to renew it has failed.
    pub(super) async fn renewed(&self) -> Result<(), Error> {
        let mut outcome = self.renewal.outcome.subscribe();
        if !self.state().has_lapsed {
            return Ok(());
        }
        if let Some(Setback::Refused(error, until)) = &*outcome.borrow()
            && Instant::now() < *until
        {
            return Err(error.clone().into());
        }
        self.renewal.wanted.notify_one();
        tokio::select! {
            _ = outcome.changed() => {}
            () = self.peer.closed() => return self.peer.check_open(),
        }
        outcome.borrow().clone().map_or(Ok(()), |setback| Err(setback.into()))
    }

    async fn renew_when_lapsed(self: &Arc<Self>) {
        let (Renewal { wanted, outcome, .. }, mut pause) = (&self.renewal, PAUSES.0);
        loop {
            if !self.state().has_lapsed {
                wanted.notified().await;
                continue;
            }
            let setback = self.renew().await.err().map(Setback::from);
            let has_failed = setback.is_some();
            // Those who asked during the attempt are answered by it.
            let _ = timeout(Duration::ZERO, wanted.notified()).await;
            outcome.send_replace(setback);
            if has_failed {
                // Subscriptions depend on it too, so it is tried again even if no call asks.
                tokio::select! {
                    () = wanted.notified() => {}
                    () = sleep(pause) => pause = (pause * 2).min(PAUSES.1),
                }
            } else {
                pause = PAUSES.0;
            }
        }
    }

    async fn renew(self: &Arc<Self>) -> Result<(), Error> {
        let (draft, after) = (self.draft(), self.config.timeout);
        let mut handshake = Handshake::new(&draft);
        let met = timeout(after, handshake.run(self.config.probe_patience())).await;
        draft
            .adopt(met.map_err(|_| Error::Timeout { method: handshake.awaiting.name().to_owned(), after })??);

        let is_agreed = draft.state().record.decision.revision.is_some();
        if is_agreed {
            draft.send_initialized();
            draft.read_lists().await?;
        }
        let before = self.state();
        let subscribed = self.restore_on(&draft).await?;
        self.take_over(&draft.state());
        let record = Arc::clone(&self.state().record);
        self.carry_subscriptions(before.revision, &subscribed);
        if self.publish(&before.record).is_empty() {
            record.emit();
        }
        if !is_agreed {
            return Err(NegotiationError { record }.into());
        }
        self.watch_lists();
        // On a task of its own, so that an approver that panics or calls the server cannot stop this one.
        let session = Arc::clone(self);
        let approvals = tokio::spawn(async move {
            tokio::select! {
                () = session.ask_approvals() => drop(session.publish(&record)),
                () = session.peer.closed() => {}
            }
        });
        let _ = timeout(after, approvals).await;
        Ok(())
    }

    /// A session on the same connection, which no call or stream of the application's can see.
    fn draft(&self) -> Arc<Session> {
        let mut config = (*self.config).clone();
        config.approver = None;
        let mut state = (*self.state()).clone();
        state.has_lapsed = false;
        Arc::new(Session {
            peer: Arc::clone(&self.peer),
            config: Arc::new(config),
            state: Mutex::new(Arc::new(state)),
            catalog: self.catalog.successor(),
            sinks: Default::default(),
            renewal: Renewal::default(),
        })
    }

    fn take_over(&self, draft: &super::session::State) {
        self.amend(|state| {
            let earlier = std::mem::replace(state, draft.clone());
            let record = Arc::make_mut(&mut state.record);
            // An approval may have been given meanwhile.
            let first_seen = std::mem::replace(&mut record.policy, earlier.record.policy.clone()).pins;
            first_seen.into_iter().for_each(|(name, pin)| _ = record.policy.pins.entry(name).or_insert(pin));
            record.decide();
            state.has_lapsed = record.decision.revision.is_none();
            (state.renewals, state.log_level) = (earlier.renewals + 1, earlier.log_level);
        });
    }

    /// Has the server asked again what it offers, because it did not grant a subscription.
    pub(super) fn doubt_subscriptions(&self) {
        if self.config.is_over_http && self.doubts(Method::Listen.name()) {
            self.lapse();
        }
    }

    /// Whether this server's word may have changed without our being told, and is now worth asking for.
    fn doubts(&self, method: &'static str) -> bool {
        if self.state().revision.has_handshake() && self.renewal.has_session.load(Ordering::Acquire) {
            return false;
        }
        let mut doubted = lock(&self.renewal.doubted);
        let is_due = doubted.get(method).is_none_or(|last| last.elapsed() > DOUBT_PAUSE);
        if is_due {
            doubted.insert(method, Instant::now());
        }
        is_due
    }
}

impl Operation {
    /// A request is sent again only if it provably did not run.
    pub(super) async fn exchange_over_http(
        &mut self,
        subject: Subject<'_>,
        params: &[&str],
    ) -> Result<String, Error> {
        let mut resends = 0;
        loop {
            match self.attempt(subject, params).await {
                Err(error) => self.recover(subject, error, resends).await?,
                reply => return reply,
            }
            resends += 1;
        }
    }

    /// Deals with the failure of a request that has been sent again `resends` times. `Ok` means that
    /// it did not run, and is to be put to the gate again.
    fn recover<'a>(
        &'a mut self,
        subject: Subject<'a>,
        error: Error,
        resends: u32,
    ) -> Pin<Box<dyn Future<Output = Result<(), Error>> + Send + 'a>> {
        Box::pin(async move {
            let session = Arc::clone(&self.session);
            if !session.renewal.is_kept.load(Ordering::Acquire) {
                return Err(error);
            }
            match &error {
                Error::Http(http) => match (http.fault(), subject) {
                    (Fault::Lapsed(..), _) if resends < MAX_RESENDS => {
                        let had_handshake = session.state().revision.has_handshake();
                        session.renewed().await?;
                        // The two eras ask for a task in different words.
                        if self.for_task && session.state().revision.has_handshake() != had_handshake {
                            return Err(Error::InvalidCall(
                                "the server has changed to another system of tasks; call again".to_owned(),
                            ));
                        }
                        Ok(())
                    }
                    // The tool may have come to mirror other arguments.
                    (Fault::WrongHeaders(_), Subject::Tool(..)) if resends < MAX_RESENDS => {
                        session.list_changed(ItemKind::Tool);
                        session.refresh_if_stale(ItemKind::Tool).await
                    }
                    (Fault::WrongHeaders(answer), _) => Err(answer.clone().into()),
                    _ => Err(error),
                },
                // A handler could have given these codes, so the request is not sent again.
                Error::Rpc(answer)
                    if matches!(answer.code, RpcError::METHOD_NOT_FOUND | RpcError::UNSUPPORTED_VERSION) =>
                {
                    let method = match subject {
                        Subject::Extension(method, _) => method,
                        _ => match subject.method() {
                            Ok(method) => method.name(),
                            Err(_) => return Err(error),
                        },
                    };
                    self.check(subject)?;
                    if session.doubts(method) {
                        session.lapse();
                    }
                    match session.renewed().await {
                        Ok(()) => self.check(subject).and(Err(error)),
                        refused @ Err(Error::Negotiation(_)) => refused,
                        Err(_) => Err(error),
                    }
                }
                _ => Err(error),
            }
        })
    }
}
