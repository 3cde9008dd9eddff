//! Tells connected servers that the client's roots have changed.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use crate::sync::lock;

/// Tells servers that the client's roots have changed. Only
/// [`on_changing_roots`](crate::client::ClientBuilder::on_changing_roots) makes one, which advertises
/// `roots.listChanged`.
#[derive(Clone)]
pub struct RootsNotifier {
    sessions: Arc<Mutex<Vec<Weak<dyn RootsObserver>>>>,
}

/// A session that passes a change of the roots on to its server.
pub(crate) trait RootsObserver: Send + Sync {
    fn roots_changed(&self);
}

impl RootsNotifier {
    /// Tells each connected server that it should list the roots again. From 2026-07-28 there is
    /// nothing to tell: a server asks whenever it needs them.
    pub fn notify(&self) {
        let sessions: Vec<_> = lock(&self.sessions).iter().filter_map(Weak::upgrade).collect();
        sessions.iter().for_each(|session| session.roots_changed());
    }

    pub(super) fn without_sessions() -> Self {
        RootsNotifier { sessions: Arc::default() }
    }

    pub(super) fn add(&self, session: Weak<dyn RootsObserver>) {
        let mut sessions = lock(&self.sessions);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(session);
    }
}

impl fmt::Debug for RootsNotifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RootsNotifier").finish_non_exhaustive()
    }
}
