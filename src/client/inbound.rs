//! What the server sends of its own accord.

use std::sync::Arc;

use serde_json::Value;

use super::answers::Unanswered;
use super::session::Session;
use crate::Role;
use crate::connection::{Receiver, Responder};
use crate::negotiation::{Gate, ItemKind};
use crate::protocol::method::Method;
use crate::protocol::{Object, RpcError};

const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// The session, as the transport sees it.
#[derive(Clone)]
pub(super) struct Inbound(pub Arc<Session>);

impl Receiver for Inbound {
    fn request(&self, name: &str, params: &str, responder: Responder) {
        let (session, state) = (&self.0, self.0.state());
        let is_agreed = state.record.decision.revision.is_some();
        if is_agreed && !state.revision.has_handshake() {
            // In this era a client sends no responses, not even errors.
            return session
                .warn(format!("the server sent a request, which it must not do in {}", state.revision));
        }
        let prepared = match Method::parse(name) {
            Some(Method::Ping) => return responder.reply(Ok("{}")),
            Some(method) if state.is_served() => {
                session.config.answers.prepare(Gate::new(&state.record, &[]), state.revision, method, params)
            }
            _ => Err(Unanswered::Invalid(RpcError::method_not_found(name))),
        };
        match prepared {
            Ok(answer) => match related_task(params) {
                Some(task) => responder.spawn(0, |_| || async { relate(&answer.await?, task) }),
                None => responder.spawn(0, |_| || answer),
            },
            Err(Unanswered::Refused(code, refusal)) => responder.reply(Err(&RpcError::new(code, refusal))),
            Err(Unanswered::Invalid(error)) => responder.reply(Err(&error)),
        }
    }

    fn notification(&self, name: &str, params: &str) {
        let (session, state) = (&self.0, self.0.state());
        // Nothing has been listed or subscribed to yet, so an early notification has nothing to change.
        if state.record.decision.revision.is_none() {
            return;
        }
        let gate = Gate::new(&state.record, &[]);
        let Some(method) = Method::parse(name).filter(|method| method.is_notification()) else {
            if let Some((needs, listener)) = session.config.answers.listeners.get(name)
                && state.is_served()
                && needs.iter().all(|need| gate.requirement_of(Role::Client, need).is_ok())
            {
                listener(params);
            }
            return;
        };
        // A list is stale whether or not the server had the right to say so.
        match method {
            Method::ToolsChanged => session.list_changed(ItemKind::Tool),
            Method::PromptsChanged => session.list_changed(ItemKind::Prompt),
            _ => {}
        }
        match gate.method(method, Role::Server) {
            Ok(()) => session.sinks.deliver(method, params, &session.peer.limits),
            Err(refusal) if refusal.reason == crate::negotiation::Reason::NotAllowed => {}
            Err(refusal) => session.warn(format!("the server sent `{}`, but {refusal}", method.name())),
        }
    }

    fn closed(&self) {
        self.0.sinks.end_all();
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

fn relate(result: &str, task: Value) -> Result<String, RpcError> {
    let mut result: Object = serde_json::from_str(result).map_err(RpcError::internal)?;
    if let Value::Object(meta) = result.entry("_meta").or_insert_with(|| Object::new().into()) {
        meta.insert(RELATED_TASK.to_owned(), task);
    }
    serde_json::to_string(&result).map_err(RpcError::internal)
}
