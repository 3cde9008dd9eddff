//! The span of one request, and the trace context that goes with it.

use std::borrow::Cow;

use super::Failure;
use crate::Role;
use crate::client::session::Session;
use crate::connection::RequestSpan;
use crate::error::Error;
use crate::negotiation::Message;
use crate::protocol::Object;

pub(super) fn start(session: &Session, message: Message<'_>) -> RequestSpan {
    let (method, item) = (message.method(), || message.item().map(Cow::Borrowed));
    RequestSpan::new(Role::Client, (method.as_str(), method.core()), item, session.peer.revision())
}

/// The caller's `_meta` with the trace context added, if the client sends one. The caller's keys win.
pub(super) fn with_context(session: &Session, span: &RequestSpan, callers: &Object) -> Option<Object> {
    let inject = session.config.inject_trace_context.as_ref()?;
    let mut meta = Object::new();
    inject(&span.span().clone().or_current(), &mut meta);
    meta.extend(callers.clone());
    Some(meta)
}

pub(super) fn record(span: &mut RequestSpan, outcome: Result<&str, &Failure>) {
    match outcome {
        Ok(result) => span.record_reply(Ok(result)),
        Err(Failure::Answered(Error::Rpc(error), _)) => span.record_reply(Err(error)),
        Err(Failure::Answered(Error::InvalidReply(_) | Error::LimitExceeded { .. }, _)) => {
            span.record_failure("invalid_reply");
        }
        Err(Failure::Answered(..)) => span.record_failure("transport"),
        Err(Failure::Mismatch(..)) => span.record_failure("definition_changed"),
        Err(Failure::Expired | Failure::NotSent(_)) => span.record_failure("not_sent"),
    }
}
