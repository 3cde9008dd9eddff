//! Takes what the transport reports: the server's own requests and notifications, and changes of the connection.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::Value;

use super::Connection;
use crate::client::session::Era;
use crate::client::subscription::{AfterGap, Topic};
use crate::connection::{MessageHandler, Responder};
use crate::negotiation::{Denied, ItemKind, Phase, Reason, Received};
use crate::protocol::method::Method;
use crate::protocol::{Object, RpcError, Tool};
use crate::transport::ClientEvents;

const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// The client, as its transport sees it.
pub(super) struct Inbound(pub Arc<Connection>);

impl MessageHandler for Inbound {
    fn request(&self, name: &str, params: &str, responder: Responder) {
        // While a new negotiation is under way, the server's requests belong to that one.
        let session = self.0.draft_session().unwrap_or_else(|| Arc::clone(&self.0.session));
        let state = session.state();
        if matches!(state.era, Era::Stateless { .. }) {
            // In this era a client sends no responses, not even errors.
            return session
                .warn(format!("the server sent a request, which it must not do in {}", state.revision));
        }
        let prepared = match Method::parse(name) {
            // The specification allows a ping at any time, even before a revision is agreed.
            Some(Method::Ping) => return responder.reply(Ok("{}")),
            Some(method) => session.config.handlers.prepare(state.gate(), state.revision, method, params),
            None => return responder.reply(Err(&RpcError::method_not_found(name))),
        };
        match (prepared, related_task(params)) {
            (Ok(handler), Some(task)) => {
                responder.spawn(0, |_| || async { with_related_task(&handler.await?, task) })
            }
            (Ok(handler), None) => responder.spawn(0, |_| || handler),
            (Err(rejection), _) => responder.reply(Err(&rejection.into_reply())),
        }
    }

    fn notification(&self, name: &str, params: &str) {
        // Until a new negotiation has finished its handshake, notifications come from the old one's streams.
        let draft = self.0.draft_session().filter(|draft| draft.state().phase == Phase::Open);
        let session = draft.as_ref().unwrap_or(&self.0.session);
        let state = session.state();
        let Some(method) = Method::parse(name).filter(|method| method.is_notification()) else {
            // A notification has no reply, so one that the gate refuses is dropped.
            session
                .config
                .handlers
                .listeners
                .get(name)
                .inspect(|listener| _ = listener.run(state.gate(), params));
            return;
        };
        // A list is stale whether or not the server had the right to say so.
        match method {
            Method::ToolsChanged => self.0.catalog.invalidate(ItemKind::Tool),
            Method::PromptsChanged => self.0.catalog.invalidate(ItemKind::Prompt),
            Method::ResourcesChanged => self.0.catalog.invalidate(ItemKind::Template),
            _ => {}
        }
        match state.gate().receive(Received::Core(method)) {
            Ok(permit) => self.0.router.deliver(permit, method, params),
            Err(Denied::Refused(refusal)) if refusal.reason != Reason::NotAllowed => {
                session.warn(format!("the server sent `{}`, but {refusal}", method.name()));
            }
            // It is our own policy that rules it out, or no revision is agreed yet.
            Err(_) => {}
        }
    }

    fn closed(&self) {
        self.0.router.end_all();
    }
}

impl ClientEvents for Inbound {
    fn timeout(&self) -> Duration {
        self.0.session.config.timeout
    }

    fn tool(&self, name: &str) -> Option<Arc<Tool>> {
        self.0.session.record().listed.definition(ItemKind::Tool, name)?.tool().cloned()
    }

    fn initialized(&self, has_session_id: bool) {
        self.0.session.is_sessionless.store(!has_session_id, Ordering::Release);
    }

    fn expired(&self) {
        let session = &self.0.session;
        session.renewal.note_lost(session.state().generation);
        session.expire();
    }

    fn missed_notifications(&self, is_permanent: bool) {
        self.0.catalog.invalidate_all();
        if is_permanent {
            self.0.session.warn("the server no longer offers its stream of notifications".to_owned());
        }
        self.0.router.after_gap(|topic| match topic {
            // Drift is our own, and log messages also come on the streams of our requests.
            Topic::Drift | Topic::Every(Method::Log) => AfterGap::Continue,
            _ if is_permanent => AfterGap::End,
            _ => AfterGap::ReportChange,
        });
    }
}

/// The task on whose behalf a server asks. In 2025-11-25 the answer must name it too.
fn related_task(params: &str) -> Option<Value> {
    #[derive(serde::Deserialize)]
    struct Params {
        #[serde(rename = "_meta")]
        meta: Object,
    }
    serde_json::from_str::<Params>(params).ok()?.meta.remove(RELATED_TASK)
}

fn with_related_task(result: &str, task: Value) -> Result<String, RpcError> {
    let mut result: Object = serde_json::from_str(result).map_err(RpcError::internal)?;
    if let Value::Object(meta) = result.entry("_meta").or_insert_with(|| Object::new().into()) {
        meta.insert(RELATED_TASK.to_owned(), task);
    }
    serde_json::to_string(&result).map_err(RpcError::internal)
}
