//! What the proxy keeps for each server, besides what the host does.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::server::HandlerError;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::questions::Questions;

/// How many calls may run at one server. Without this, one that never answers would get all of the client's.
pub(super) const MAX_CALLS: usize = 1024;
/// A call that waits for a place is refused if none of the server's calls ends for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);

/// One of the servers behind the proxy.
pub(super) struct Upstream {
    pub name: String,
    pub questions: Arc<Questions>,
    /// The URIs that it listed last. `None` if it must be asked again.
    pub resources: Mutex<Option<HashSet<String>>>,
    permits: Arc<Semaphore>,
    /// How many permits have been given out.
    admitted: AtomicU64,
}

impl Upstream {
    /// Waits until one more call may run.
    pub(super) async fn admit(&self) -> Result<OwnedSemaphorePermit, HandlerError> {
        let permit = match Arc::clone(&self.permits).try_acquire_owned() {
            Ok(permit) => Some(permit),
            // Boxed, so that the future of every call does not carry a timer.
            Err(_) => Box::pin(self.wait_for_permit()).await,
        };
        let permit = permit.ok_or_else(|| {
            HandlerError::msg(format_args!(
                "the server has not answered {MAX_CALLS} calls; the call has not run"
            ))
        })?;
        self.admitted.fetch_add(1, Ordering::Relaxed);
        Ok(permit)
    }

    async fn wait_for_permit(&self) -> Option<OwnedSemaphorePermit> {
        let mut permit = std::pin::pin!(Arc::clone(&self.permits).acquire_owned());
        loop {
            let before = self.admitted.load(Ordering::Relaxed);
            match tokio::time::timeout(STALL_TIMEOUT, &mut permit).await {
                Ok(permit) => return permit.ok(),
                Err(_) if self.admitted.load(Ordering::Relaxed) == before => return None,
                Err(_) => {}
            }
        }
    }
}

/// All of them, by name.
#[derive(Clone)]
pub(super) struct Upstreams(Arc<BTreeMap<String, Arc<Upstream>>>);

impl Upstreams {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let new = |name: &str| Upstream {
            name: name.to_owned(),
            questions: Arc::default(),
            resources: Mutex::default(),
            permits: Arc::new(Semaphore::new(MAX_CALLS)),
            admitted: AtomicU64::new(0),
        };
        Upstreams(Arc::new(names.map(|name| (name.to_owned(), Arc::new(new(name)))).collect()))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Arc<Upstream>> {
        self.0.get(name)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Upstream>> {
        self.0.values()
    }
}
