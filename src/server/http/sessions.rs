//! The sessions of the handshake era, each known by an id that cannot be guessed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::{HeaderValue, StatusCode};
use tokio::time::Instant;

use super::HttpLimits;
use super::response::Rejection;
use crate::connection::{Charge, Messages};
use crate::error::Closed;
use crate::server::session::Session;
use crate::sync::lock;

#[derive(Default)]
pub(super) struct Sessions(Mutex<Table>);

#[derive(Default)]
struct Table {
    open: HashMap<HeaderValue, Arc<OpenSession>>,
    /// Whether the task that removes expired sessions is running.
    has_sweeper: bool,
}

struct OpenSession {
    id: HeaderValue,
    session: Session,
    caller: Option<Arc<str>>,
    max_idle: Duration,
    usage: Mutex<Usage>,
    _charge: Charge,
}

struct Usage {
    guards: usize,
    idle_since: Instant,
    /// How many `GET` streams there have been. Only the last may read.
    readers: u64,
    reader: Option<Waker>,
}

/// Keeps a session from expiring while a request or a stream uses it.
pub(super) struct SessionGuard(Arc<OpenSession>);

/// Reads a session's outbox for a `GET` stream. A later stream replaces it, because the earlier
/// stream's connection may be dead.
pub(super) struct StreamReader {
    guard: SessionGuard,
    number: u64,
}

impl Sessions {
    /// Keeps a session that has been initialized, and gives its id.
    pub(super) fn open(
        self: &Arc<Self>,
        session: Session,
        charge: Charge,
        caller: Option<Arc<str>>,
        limits: &HttpLimits,
    ) -> Result<HeaderValue, Rejection> {
        let id = new_id().ok_or_else(|| {
            Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, "no random session id could be made")
        })?;
        let mut table = lock(&self.0);
        if table.open.len() >= limits.sessions {
            return Err(Rejection::busy(format_args!("{} sessions are open", table.open.len())));
        }
        let usage = Mutex::new(Usage { guards: 0, idle_since: Instant::now(), readers: 0, reader: None });
        let open = OpenSession {
            id: id.clone(),
            session,
            caller,
            max_idle: limits.session_idle,
            usage,
            _charge: charge,
        };
        table.open.insert(id.clone(), Arc::new(open));
        if !std::mem::replace(&mut table.has_sweeper, true) {
            let period = (limits.session_idle / 8).clamp(Duration::from_millis(10), Duration::from_secs(30));
            tokio::spawn(sweep(Arc::downgrade(self), period));
        }
        Ok(id)
    }

    /// Another caller's session gets the same error as an unknown one, so that ids cannot be probed.
    pub(super) fn find(&self, id: &HeaderValue, caller: Option<&str>) -> Result<SessionGuard, Rejection> {
        let table = lock(&self.0);
        let open = table.open.get(id).filter(|open| open.caller.as_deref() == caller && open.is_alive());
        open.map(SessionGuard::of).ok_or_else(|| {
            let message = "this session has ended or is unknown; send `initialize` without `Mcp-Session-Id`";
            Rejection::new(StatusCode::NOT_FOUND, message)
        })
    }

    pub(super) fn end(&self, guard: &SessionGuard) {
        lock(&self.0).open.remove(&guard.0.id);
        guard.0.close();
    }

    pub(super) fn end_all(&self) {
        let ended = std::mem::take(&mut lock(&self.0).open);
        ended.values().for_each(|open| open.close());
    }
}

/// Frees expired sessions, for as long as there are any sessions.
async fn sweep(sessions: Weak<Sessions>, period: Duration) {
    loop {
        tokio::time::sleep(period).await;
        let Some(sessions) = sessions.upgrade() else { return };
        let mut table = lock(&sessions.0);
        let ended: Vec<_> = table.open.extract_if(|_, open| !open.is_alive()).collect();
        let is_done = table.open.is_empty();
        table.has_sweeper = !is_done;
        drop(table);
        ended.iter().for_each(|(_, open)| open.close());
        if is_done {
            return;
        }
    }
}

fn new_id() -> Option<HeaderValue> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).ok()?;
    let mut id = HeaderValue::try_from(URL_SAFE_NO_PAD.encode(bytes)).ok()?;
    id.set_sensitive(true);
    Some(id)
}

impl OpenSession {
    /// A session ends when it has been idle for too long, or when its outbox closes because too much
    /// was left unread. In that case the client has missed notifications, and must initialize again.
    fn is_alive(&self) -> bool {
        let usage = lock(&self.usage);
        (usage.guards > 0 || usage.idle_since.elapsed() < self.max_idle)
            && !self.session.peer.outbox.is_closed()
    }

    fn close(&self) {
        self.session.peer.close(Closed::new("the session has ended"));
    }
}

impl SessionGuard {
    fn of(open: &Arc<OpenSession>) -> Self {
        lock(&open.usage).guards += 1;
        SessionGuard(Arc::clone(open))
    }

    pub(super) fn session(&self) -> &Session {
        &self.0.session
    }

    pub(super) fn into_reader(self) -> StreamReader {
        let mut usage = lock(&self.0.usage);
        usage.readers += 1;
        let (number, earlier) = (usage.readers, usage.reader.take());
        drop(usage);
        earlier.into_iter().for_each(Waker::wake);
        StreamReader { guard: self, number }
    }
}

impl Clone for SessionGuard {
    fn clone(&self) -> Self {
        SessionGuard::of(&self.0)
    }
}

impl Drop for SessionGuard {
    fn drop(&mut self) {
        let mut usage = lock(&self.0.usage);
        usage.guards -= 1;
        usage.idle_since = Instant::now();
    }
}

impl StreamReader {
    pub(super) fn queued_bytes(&self) -> usize {
        self.guard.session().peer.outbox.queued_bytes()
    }

    pub(super) fn poll_take(&self, cx: &mut Context<'_>, messages: &mut Messages) -> Poll<bool> {
        let mut usage = lock(&self.guard.0.usage);
        if usage.readers != self.number {
            return Poll::Ready(false);
        }
        usage.reader = Some(cx.waker().clone());
        // The lock is still held, so that a replaced reader cannot overwrite the new reader's waker.
        self.guard.session().peer.outbox.poll_take(cx, messages)
    }
}
