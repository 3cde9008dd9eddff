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
use super::answer::Rejection;
use crate::connection::{Closed, Output, lock};
use crate::server::session::Session;

#[derive(Default)]
pub(super) struct Sessions(Mutex<Table>);

#[derive(Default)]
struct Table {
    open: HashMap<HeaderValue, Arc<Open>>,
    is_swept: bool,
}

struct Open {
    id: HeaderValue,
    session: Session,
    caller: Option<Arc<str>>,
    most_idle: Duration,
    usage: Mutex<Usage>,
}

struct Usage {
    leases: usize,
    idle_since: Instant,
    /// How many `GET` streams there have been. Only the last may read.
    readers: u64,
    reader: Option<Waker>,
}

/// A session that is in use, and so does not expire.
pub(super) struct Lease(Arc<Open>);

/// Takes a session's own messages, until a later reader takes its place: its connection may be dead.
pub(super) struct Reader {
    lease: Lease,
    number: u64,
}

impl Sessions {
    /// Keeps a session that has been initialized, and gives its id.
    pub(super) fn open(
        self: &Arc<Self>,
        session: Session,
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
        let usage = Mutex::new(Usage { leases: 0, idle_since: Instant::now(), readers: 0, reader: None });
        let open = Open { id: id.clone(), session, caller, most_idle: limits.session_idle, usage };
        table.open.insert(id.clone(), Arc::new(open));
        if !std::mem::replace(&mut table.is_swept, true) {
            let period = (limits.session_idle / 8).clamp(Duration::from_millis(10), Duration::from_secs(30));
            tokio::spawn(sweep(Arc::downgrade(self), period));
        }
        Ok(id)
    }

    /// Another caller's session is not told apart from none.
    pub(super) fn find(&self, id: &HeaderValue, caller: Option<&str>) -> Result<Lease, Rejection> {
        let table = lock(&self.0);
        let open = table.open.get(id).filter(|open| open.caller.as_deref() == caller && open.is_alive());
        open.map(Lease::of).ok_or_else(|| {
            let message = "this session has ended or is unknown; send `initialize` without `Mcp-Session-Id`";
            Rejection::new(StatusCode::NOT_FOUND, message)
        })
    }

    pub(super) fn end(&self, lease: &Lease) {
        lock(&self.0).open.remove(&lease.0.id);
        lease.0.close();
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
        table.is_swept = !is_done;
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

impl Open {
    /// Its outbox closes when too much is left unread. The client must then start afresh, since it
    /// has missed changes.
    fn is_alive(&self) -> bool {
        let usage = lock(&self.usage);
        (usage.leases > 0 || usage.idle_since.elapsed() < self.most_idle)
            && !self.session.peer.outbox.is_closed()
    }

    fn close(&self) {
        self.session.peer.close(Closed::new("the session has ended", None, Output::default()));
    }
}

impl Lease {
    fn of(open: &Arc<Open>) -> Self {
        lock(&open.usage).leases += 1;
        Lease(Arc::clone(open))
    }

    pub(super) fn session(&self) -> &Session {
        &self.0.session
    }

    pub(super) fn into_reader(self) -> Reader {
        let mut usage = lock(&self.0.usage);
        usage.readers += 1;
        let (number, earlier) = (usage.readers, usage.reader.take());
        drop(usage);
        earlier.into_iter().for_each(Waker::wake);
        Reader { lease: self, number }
    }
}

impl Clone for Lease {
    fn clone(&self) -> Self {
        Lease::of(&self.0)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = lock(&self.0.usage);
        usage.leases -= 1;
        usage.idle_since = Instant::now();
    }
}

impl Reader {
    pub(super) fn poll_take(&self, cx: &mut Context<'_>, lines: &mut Vec<u8>) -> Poll<bool> {
        let mut usage = lock(&self.lease.0.usage);
        if usage.readers != self.number {
            return Poll::Ready(false);
        }
        usage.reader = Some(cx.waker().clone());
        // Still under the lock, so that a reader that has been replaced cannot take the new one's wake-up.
        self.lease.session().peer.outbox.poll_take(cx, lines)
    }
}
