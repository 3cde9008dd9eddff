//! Sends `notifications/tasks` for the tasks that a `subscriptions/listen` request names.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;

use super::TaskHost;
use super::host::{TaskError, is_task_id};
use super::params::require_extension;
use super::view::TaskView;
use crate::negotiation::SendPermit;
use crate::protocol::method::Method;
use crate::protocol::{RpcError, meta_key};
use crate::server::request::{NegotiatedClient, Request};

/// An estimate of the memory that following one task takes.
const FOLLOWED_TASK_BYTES: usize = 768;

/// The tasks that one subscription follows.
pub(crate) struct Followed {
    host: Arc<TaskHost>,
    permit: SendPermit<'static>,
    ids: BTreeSet<String>,
}

impl Followed {
    /// `None` if the server hosts no tasks. The error is the reply to send.
    pub(crate) fn accept(
        host: Option<&Arc<TaskHost>>,
        client: &NegotiatedClient,
        ids: Vec<String>,
        max_count: usize,
    ) -> Result<Option<Self>, RpcError> {
        require_extension(client)?;
        let (Some(host), Some(permit)) = (host, client.permit_notification(Method::TaskUpdated)) else {
            return Ok(None);
        };
        if ids.len() > max_count {
            return Err(RpcError::invalid_params(format_args!(
                "a client may follow {max_count} tasks; name fewer in `taskIds`"
            )));
        }
        let ids = ids.into_iter().filter(|id| is_task_id(id)).collect();
        Ok(Some(Followed { host: Arc::clone(host), permit, ids }))
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.ids.iter().cloned().collect()
    }

    pub(crate) fn retained_bytes(&self) -> usize {
        self.ids.len() * FOLLOWED_TASK_BYTES
    }

    /// Sends each task's present state, and then each change. It runs until it is dropped.
    ///
    /// Nothing is ever sent for an id that the caller may not see, just as for one that does not exist.
    pub(crate) async fn notify(&self, request: &Request) -> Infallible {
        let Followed { host, permit, ids } = self;
        let (mut watch, incoming) = (host.watch(ids.iter().cloned()), &request.incoming);
        // For each task that has not ended, the `sequence` of the state that was last sent.
        let mut sent: BTreeMap<&str, Option<u64>> = ids.iter().map(|id| (id.as_str(), None)).collect();
        let mut changed = ids.clone();
        loop {
            for id in &changed {
                let Some(last_sent) = sent.get_mut(id.as_str()) else { continue };
                // Waits before reading, so that a slow client gets the newest state and not each old one.
                incoming.outbox.wait_for_room().await;
                let has_ended = match host.get(request, id).await {
                    Ok(record) if last_sent.replace(record.sequence) != Some(record.sequence) => {
                        let task = TaskView { host, client: &request.client, id, record: &record }.json();
                        incoming.outbox.notify(permit, |params| {
                            params.merge(&task);
                            params.object("_meta", |meta| {
                                _ = meta.value(meta_key::SUBSCRIPTION_ID, &incoming.id)
                            });
                        });
                        record.status.is_terminal()
                    }
                    Err(TaskError::Unknown) => true,
                    Ok(_) | Err(TaskError::Store | TaskError::Full) => false,
                };
                if has_ended {
                    sent.remove(id.as_str());
                    watch.remove(id);
                }
            }
            changed = watch.changed().await;
        }
    }
}
